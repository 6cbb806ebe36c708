// Requests to the server. It works on three at a time, so this page sends at most two.

let free = 2;
const waiting = [];

async function send(path, body) {
  let reply;
  try {
    reply = await fetch(`v1/${path}`, { method: "POST", body });
    if (reply.ok) return { headers: reply.headers, blob: await reply.blob() };
  } catch {
    throw new Error("the server does not answer. Start `unletter serve` again and retry; your work is still here");
  }
  const { detail } = await reply.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `the server answered ${reply.status} ${reply.statusText}`);
}

/** A field that is an array is sent once for each item, and an empty one is left out. */
export async function post(path, fields) {
  const body = new FormData();
  for (const [name, values] of Object.entries(fields))
    for (const value of [values].flat()) if (value !== "") body.append(name, value);
  if (--free < 0) await new Promise((turn) => waiting.push(turn));
  try {
    return await send(path, body);
  } finally {
    free++;
    waiting.shift()?.();
  }
}

export const preview = async (image, frame, side = 0) => (await post("preview", { image, frame, side })).blob;
