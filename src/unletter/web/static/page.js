const $ = (id) => document.getElementById(id);
const pen = $("strokes").getContext("2d");
let file, lines = [], brushed = false, opening = 0;

function tell(message, isError = false) {
  $("status").textContent = message;
  $("status").classList.toggle("error", isError);
}

async function post(path, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  const reply = await fetch(`v1/${path}`, { method: "POST", body });
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : reply.statusText);
}

async function working(message, task) {
  tell(message);
  document.body.ariaBusy = "true";
  try {
    await task();
  } catch (error) {
    tell(error.message, true);
  } finally {
    document.body.ariaBusy = "false";
  }
}

function link(element, attribute, blob) {
  URL.revokeObjectURL(element[attribute]);
  element[attribute] = URL.createObjectURL(blob);
}

const preview = async (image) => (await post("preview", { image })).blob();

function addLine({ polygon, text }, index) {
  const outline = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
  const tick = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  const label = document.createElement("label");
  outline.setAttribute("points", polygon.join(" "));
  outline.onclick = () => tick.click();
  tick.onchange = () => outline.classList.toggle("kept", !tick.checked);
  label.append(tick, text || `Line ${index + 1}`);
  $("outlines").append(outline);
  $("lines").appendChild(document.createElement("li")).append(label);
  return { polygon, tick };
}

function open(image) {
  if (!image) return;
  const turn = ++opening;
  working("Looking for text…", async () => {
    const picture = await preview(image);
    const found = await (await post("find", { image })).json();
    if (turn !== opening) return;
    file = image;
    link($("before"), "src", picture);
    await $("before").decode();
    Object.assign($("strokes"), { width: $("before").naturalWidth, height: $("before").naturalHeight });
    brushed = false;
    $("picture").classList.toggle("strip", found.height > 3 * found.width);
    $("outlines").setAttribute("viewBox", `0 0 ${found.width} ${found.height}`);
    $("outlines").replaceChildren();
    $("lines").replaceChildren();
    lines = found.regions.map(addLine);
    document.body.dataset.stage = "choosing";
    tell(`${file.name}: ${lines.length || "no"} line${lines.length === 1 ? "" : "s"} of text found`);
  });
}

function erase() {
  const turn = opening;
  working("Erasing…", async () => {
    const spare = JSON.stringify(lines.filter((line) => !line.tick.checked).map((line) => line.polygon));
    const brush = brushed && (await new Promise((done) => $("strokes").toBlob(done)));
    const redact = [...$("kinds").querySelectorAll(":checked")].map((box) => box.value).join();
    const reply = await post("erase", { image: file, spare, brush, redact, redact_pattern: $("pattern").value });
    const result = await reply.blob();
    const picture = await preview(result);
    if (turn !== opening) return;
    link($("after"), "src", picture);
    link($("download"), "href", result);
    $("download").download = file.name.replace(/(\.[^.]*)?$/, "-clean$1");
    compareAt(0);
    document.body.dataset.stage = "comparing";
    const left = Number(reply.headers.get("Unletter-Remaining"));
    const [went, places] = ["Redacted", "Places"].map((name) => reply.headers.get(`Unletter-${name}`));
    const done = went === null ? "Done." : `Redacted: ${went || "nothing"}.`;
    tell(left ? `Some text may remain${places ? `, at ${places}` : ""}. Change the choice and brush over it.` : done, left > 0);
  });
}

function compareAt(percent) {
  $("slider").value = percent;
  $("picture").style.setProperty("--split", `${percent}%`);
}

function paint(event) {
  if (!(event.buttons & 1)) return;
  const scale = $("strokes").width / $("strokes").clientWidth;
  const [x, y] = [event.offsetX * scale, event.offsetY * scale];
  if (event.type === "pointerdown") {
    $("strokes").setPointerCapture(event.pointerId);
    Object.assign(pen, { lineWidth: $("size").value * scale, lineCap: "round", lineJoin: "round", strokeStyle: "#e5322d" });
    pen.beginPath();
    pen.moveTo(x - 0.01, y);
  }
  pen.lineTo(x, y);
  pen.stroke();
  brushed = true;
}

$("file").onchange = (event) => {
  open(event.target.files[0]);
  event.target.value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files[0]);
};
document.addEventListener("paste", (event) => open(event.clipboardData.files[0]));
$("strokes").onpointerdown = $("strokes").onpointermove = paint;
$("brush").onclick = () => ($("brush").ariaPressed = String($("strokes").classList.toggle("active")));
$("clear").onclick = () => {
  pen.reset();
  brushed = false;
};
$("erase").onclick = erase;
$("back").onclick = () => (document.body.dataset.stage = "choosing");
$("slider").oninput = (event) => compareAt(event.target.value);
