// A ZIP file without compression. It is made here, since the server takes only 100 MB at once.

const TABLE = Int32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = (value >>> 1) ^ (value & 1 && 0xedb88320);
  return value;
});
const VERSION = 20, UTF8_NAMES = 0x800;

function crc32(bytes) {
  let sum = -1;
  for (let n = 0; n < bytes.length; n++) sum = (sum >>> 8) ^ TABLE[(sum ^ bytes[n]) & 255];
  return ~sum;
}

const words = (...values) => new Uint16Array(values);
const long = (value) => [value & 0xffff, value >>> 16];

/** `files` have a `name` and a `blob`. A name that is taken gets a number. */
export async function zipped(files) {
  const [parts, index, taken, now] = [[], [], new Set(), new Date()];
  const time = (now.getHours() << 11) | (now.getMinutes() << 5);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  let offset = 0;
  for (const { name, blob } of files) {
    let free = name;
    for (let n = 2; taken.has(free.toLowerCase()); n++) free = name.replace(/(\.[^.]*)?$/, `-${n}$1`);
    taken.add(free.toLowerCase());
    const path = new TextEncoder().encode(free.replace(/[/\\]/g, "_"));
    const [sum, size] = [crc32(new Uint8Array(await blob.arrayBuffer())), long(blob.size)];
    const common = [VERSION, UTF8_NAMES, 0, time, date, ...long(sum), ...size, ...size, path.length, 0];
    parts.push(words(...long(0x04034b50), ...common), path, blob);
    index.push(words(...long(0x02014b50), VERSION, ...common, 0, 0, 0, 0, 0, ...long(offset)), path);
    offset += 30 + path.length + blob.size;
  }
  if (offset >= 2 ** 32) throw new Error("One download holds at most 4 GB. Download the files one by one.");
  const end = words(...long(0x06054b50), 0, 0, files.length, files.length, ...long(new Blob(index).size), ...long(offset), 0);
  return new Blob([...parts, ...index, end], { type: "application/zip" });
}
