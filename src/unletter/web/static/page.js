// The page: which files are open, the buttons and keys, and drawing it all from their state.

import { Choice } from "./choice.js";
import { $, element, enable } from "./dom.js";
import { listen } from "./gestures.js";
import { Picture } from "./picture.js";
import { Stage } from "./stage.js";
import { zipped } from "./zip.js";

const thumbnails = new Map();
const stage = new Stage(render);
const choice = new Choice(() => stage.picture);
/** While all files are finished: how many are done. Afterwards: what to say of it. */
let batch = null, notice = null;
let busySince = null;
let thumbnailQueue = Promise.resolve();

function render() {
  const { picture } = stage;
  if (!picture) return;
  stage.render();
  choice.render();
  const isBusy = Boolean(picture.jobs || batch);
  const { text, isError } = batch ? { text: `Finishing file ${batch.done + 1} of ${batch.count}…` } : notice ?? picture.status;
  if ($("status").textContent !== text) $("status").textContent = text;
  $("status").classList.toggle("error", Boolean(isError));
  busySince = isBusy ? busySince ?? Date.now() : null;
  document.body.dataset.busy = isBusy;
  $("progress").hidden = !isBusy;
  if (batch) $("progress").value = batch.done / batch.count;
  else $("progress").removeAttribute("value");
  for (const [id, isEnabled] of Object.entries({
    undo: picture.canUndo, redo: picture.canRedo, download: picture.hasOutput, "download-all": !batch,
    previous: picture.page > 0, next: picture.page < picture.pages - 1,
  })) enable(id, isEnabled);
  const isDone = picture.step.result && !picture.isStale;
  $("erase").textContent = picture.isStale ? "Erase again" : picture.redacts ? "Redact" : "Erase";
  $("erase").classList.toggle("primary", !isDone);
  $("download").classList.toggle("primary", Boolean(isDone));
  $("pages").hidden = picture.pages < 2;
  $("page").textContent = `Page ${picture.page + 1} of ${picture.pages}`;
  for (const button of document.querySelectorAll("button[data-tool]")) button.setAttribute("aria-pressed", button.dataset.tool === stage.tool);
  for (const button of document.querySelectorAll("button[data-view]")) button.setAttribute("aria-pressed", button.dataset.view === picture.view);
  $("strip").hidden = $("download-all").hidden = thumbnails.size < 2;
  for (const [own, button] of thumbnails) {
    button.setAttribute("aria-current", own === picture);
    button.dataset.badge = own.status.isError ? "!" : own.hasOutput ? "✓" : "";
    if (own.thumbnail && !button.firstChild.src) button.firstChild.src = own.thumbnail;
  }
}

setInterval(() => {
  const seconds = Math.floor((Date.now() - (busySince ?? Date.now())) / 1000);
  $("clock").textContent = seconds > 1 ? `${seconds} s` : "";
}, 500);

function select(picture) {
  notice = null;
  document.body.classList.remove("empty");
  stage.open(picture);
  picture.load();
}

function open(files) {
  const pictures = [...files].map((file) => new Picture(file, render));
  for (const picture of pictures) {
    const { name } = picture.file;
    const button = element("button", { title: name, onclick: () => select(picture) }, element("img", { alt: "" }), name);
    thumbnails.set(picture, $("strip").appendChild(button));
    thumbnailQueue = thumbnailQueue.then(() => picture.loadThumbnail());
  }
  if (pictures.length) select(pictures[0]);
}

function save(name, blob, files) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  for (const file of files) file.noteSaved();
}

async function download() {
  const file = stage.picture.hasOutput && (await stage.picture.finish(false));
  if (file) save(file.name, file.blob, [file]);
}

async function downloadAll() {
  if (batch) return;
  const [pictures, files, left, doubtful] = [[...thumbnails.keys()], [], [], []];
  batch = { done: 0, count: pictures.length };
  for (const picture of pictures) {
    const file = await picture.finish(true);
    (file ? files : left).push(file ?? picture.file.name);
    if (file && picture.step.result?.left) doubtful.push(picture.file.name);
    batch.done = Math.min(batch.done + 1, batch.count - 1);
  }
  const named = (what, names) => (names.length ? ` ${what}: ${names.join(", ")}.` : "");
  const text = `${files.length} of ${pictures.length} files downloaded.${named("Unchanged or failed", left)}${named("Text may remain in", doubtful)}`;
  notice = { text, isError: left.length + doubtful.length > 0 };
  try {
    if (files.length) save("unletter-clean.zip", await zipped(files), files);
  } catch (error) {
    notice = { text: error.message, isError: true };
  }
  batch = null;
  render();
}

function takeTool(tool) {
  stage.tool = tool;
  if (tool !== "move") Object.assign(stage, { split: 0 }).picture.show("result");
}

function showView(view) {
  if (view === "choice") stage.tool = "move";
  stage.picture.show(view);
}

const actions = {
  erase() {
    stage.split = 0;
    stage.picture.erase();
  },
  download,
  "download-all": downloadAll,
  undo: () => stage.picture.travel(-1),
  redo: () => stage.picture.travel(1),
  previous: () => stage.picture.turnTo(stage.picture.page - 1),
  next: () => stage.picture.turnTo(stage.picture.page + 1),
  smaller: () => stage.camera?.zoom(2 ** -0.5),
  larger: () => stage.camera?.zoom(2 ** 0.5),
  zoom: () => KEYS[stage.camera?.isFitted ? 1 : 0](),
};
const KEYS = {
  v: () => takeTool("move"),
  b: () => takeTool("mend"),
  r: () => takeTool("restore"),
  o: () => (stage.isPeeking = true),
  "[": () => $("size").stepDown(4),
  "]": () => $("size").stepUp(4),
  0: () => stage.camera?.fit(),
  1: () => stage.camera?.zoom(1 / stage.camera.scale),
  "-": actions.smaller,
  "+": actions.larger,
  "=": actions.larger,
  pageup: actions.previous,
  pagedown: actions.next,
};
const WITH_CONTROL = { z: actions.undo, Z: actions.redo, y: actions.redo, s: download, enter: actions.erase };

function run(action) {
  notice = null;
  action();
  render();
}

for (const [id, action] of Object.entries(actions)) $(id).onclick = () => run(action);
for (const button of document.querySelectorAll("button[data-tool]")) button.onclick = () => run(() => takeTool(button.dataset.tool));
for (const button of document.querySelectorAll("button[data-view]")) button.onclick = () => run(() => showView(button.dataset.view));
$("size").oninput = render;
$("file").onchange = (event) => {
  open(event.target.files);
  event.target.value = "";
};
listen(stage);

document.addEventListener("keydown", (event) => {
  if (!stage.picture || event.target === $("pattern")) return;
  const key = event.key.toLowerCase();
  // AltGr, which types brackets on many keyboards, comes as Ctrl with Alt.
  const isControl = (event.ctrlKey && !event.altKey) || event.metaKey;
  const action = isControl ? WITH_CONTROL[key === "z" && event.shiftKey ? "Z" : key] : KEYS[key];
  if (!action) return;
  event.preventDefault();
  run(action);
});
const stopPeeking = () => {
  stage.isPeeking = false;
  render();
};
document.addEventListener("keyup", (event) => event.key.toLowerCase() === "o" && stopPeeking());
addEventListener("blur", stopPeeking);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files);
};
document.addEventListener("paste", (event) => open(event.clipboardData.files));
addEventListener("beforeunload", (event) => {
  if ([...thumbnails.keys()].some((picture) => picture.isUnsaved)) event.preventDefault();
});
