// One file and all that is done to it. Its jobs run one after another and touch nothing else,
// so a reply can never land on another picture. A step of its history is never changed.

import { post, preview } from "./api.js";
import { bitmapOf, boxAround, drawn, restore } from "./layers.js";

const THUMBNAIL = 120;
const counted = (count, noun) => `${count || "no"} ${noun}${count === 1 ? "" : "s"}`;
const searchOf = ({ redact, pattern }) => JSON.stringify([redact, pattern]);
const secretFields = ({ redact, pattern }) => ({ redact, redact_pattern: pattern });

export class Picture {
  pages = 1;
  page = 0;
  view = "choice";
  /** Where the stage was zoomed to. */
  camera = null;
  status = { text: "" };
  jobs = 0;
  /** Strokes whose turn has not come. */
  pending = [];
  /** By page, as PNG. */
  originals = new Map();
  #found = new Map();
  #steps = [{ redact: [], pattern: "", kept: new Set(), result: null, mends: [] }];
  #at = 0;
  #saved = this.#steps[0];
  #queue = Promise.resolve();

  constructor(file, changed) {
    Object.assign(this, { file, changed });
  }

  get step() { return this.#steps[this.#at]; }
  get canUndo() { return this.#at > 0 && !this.jobs; }
  get canRedo() { return this.#at < this.#steps.length - 1 && !this.jobs; }
  get redacts() { return Boolean(this.step.redact.length || this.step.pattern); }
  get hasOutput() { return Boolean(this.step.result || this.step.mends.length); }
  get isUnsaved() { return this.#at > 0 && this.step !== this.#saved; }
  /** Whether the choice has changed since the erasing. */
  get isStale() { return Boolean(this.step.result) && this.step.result.choice !== JSON.stringify(this.#choice()); }
  /** Undefined while they are looked for. */
  get lines() { return this.#found.get(searchOf(this.step))?.get(this.page); }

  /** What the result of a page is made of; `base` is undefined while it is fetched. */
  layers(page = this.page, { result, mends } = this.step) {
    const base = (result?.shown ?? this.originals).get(page);
    return { base, mends: mends.filter((mend) => mend.frame === page) };
  }

  #tell(text, isError = false) {
    this.status = { text: `${this.file.name}: ${text}`, isError };
    this.changed();
  }

  #commit(changes) {
    this.#steps.splice(++this.#at, Infinity, { ...this.#steps[this.#at - 1], ...changes });
    this.changed();
  }

  /** Gives what the work gives, and undefined if it failed. */
  #job(message, work) {
    this.jobs++;
    this.changed();
    this.#queue = this.#queue.then(async () => {
      try {
        if (message) this.#tell(message);
        return await work();
      } catch (error) {
        this.#tell(error.message, true);
      } finally {
        this.jobs--;
        this.changed();
      }
    });
    return this.#queue;
  }

  async #fetchPage(page, { result } = this.step) {
    for (const [file, shown] of [[this.file, this.originals], ...(result ? [[result.file, result.shown]] : [])])
      if (!shown.has(page)) shown.set(page, await preview(file, page));
    this.changed();
  }

  async #find(page, step) {
    const search = searchOf(step);
    if (!this.#found.has(search)) this.#found.set(search, new Map());
    if (this.#found.get(search).has(page)) return;
    this.#tell("looking for text…");
    const { blob } = await post("find", { image: this.file, frame: page, ...secretFields(step) });
    const { frames, regions } = JSON.parse(await blob.text());
    this.pages = frames;
    this.#found.get(search).set(page, regions);
    const where = frames > 1 ? ` on page ${page + 1} of ${frames}` : "";
    const what = this.redacts ? counted(regions.length, "secret") : `${counted(regions.length, "line")} of text`;
    this.#tell(`${what} found${where}`);
  }

  /** Fetches whatever the page in view lacks. */
  load() {
    return this.#job("", async () => {
      const { page, step } = this;
      await this.#fetchPage(page, step);
      await this.#find(page, step);
      return true;
    });
  }

  async loadThumbnail() {
    try {
      this.thumbnail = URL.createObjectURL(await preview(this.file, 0, THUMBNAIL));
      this.changed();
    } catch (error) {
      this.#tell(error.message, true);
    }
  }

  turnTo(page) {
    if (page < 0 || page >= this.pages) return;
    this.page = page;
    this.load();
  }

  show(view) {
    this.view = view;
    this.changed();
  }

  travel(by) {
    if (!(by < 0 ? this.canUndo : this.canRedo)) return;
    const left = this.step;
    this.#at += by;
    const isChoice = left.result === this.step.result && left.mends === this.step.mends;
    this.view = isChoice || !this.hasOutput ? "choice" : "result";
    this.#tell(by < 0 ? "undone" : "redone");
    if (!this.lines || !this.layers().base) this.load();
  }

  /** `goes` says of each line of this page whether it is ticked. */
  tick(goes) {
    const kept = new Set(this.step.kept);
    for (const line of this.lines ?? []) kept[goes(line) ? "delete" : "add"](line);
    this.view = "choice";
    this.#commit({ kept });
  }

  /** With no kinds and no pattern, it is back to whole lines. */
  lookFor(redact, pattern) {
    this.view = "choice";
    if (searchOf({ redact, pattern }) !== searchOf(this.step)) this.#commit({ redact, pattern });
    return this.load();
  }

  #choice(step = this.step) {
    const spare = {};
    for (const [page, lines] of this.#found.get(searchOf(step)) ?? [])
      for (const line of lines) if (step.kept.has(line)) (spare[page] ??= []).push(line.polygon);
    return { spare: JSON.stringify(spare), ...secretFields(step) };
  }

  erase() {
    return this.#job("", () => this.#erase());
  }

  async #erase() {
    const { step } = this;
    await this.#find(this.page, step);
    this.#tell("erasing…");
    const choice = this.#choice(step);
    const { blob: file, headers } = await post("erase", { image: this.file, ...choice });
    const listed = (name) => headers.get(`Unletter-${name}`).split(" ").filter(Boolean);
    const frames = listed("Frames").map(Number);
    const places = listed("Places").map((box, n) => ({ page: frames[n], box: box.split(",").map(Number) }));
    const [erased, left] = ["Erased", "Remaining"].map((name) => Number(listed(name)[0]));
    const result = erased ? { file, places, left, choice: JSON.stringify(choice), shown: new Map() } : null;
    const done = { result, mends: [] };
    await this.#fetchPage(this.page, done);
    for (const stroke of step.mends) done.mends.push(await this.#mended(stroke, done));
    if (result || step.result) this.#commit(done);
    this.view = this.hasOutput ? "result" : "choice";
    const redacted = headers.get("Unletter-Redacted");
    const why = this.lines?.length ? "no line is ticked" : this.redacts ? "no secret was found" : "no text was found";
    const went = !erased ? `nothing was erased: ${why}` : redacted ? `redacted ${redacted}` : `${counted(erased, "line")} erased`;
    const pages = this.pages > 1 ? ` on page ${[...new Set(frames)].map((n) => n + 1).join(", ")}` : "";
    this.#tell(left ? `${went}. Text may remain in ${counted(left, "place")}${pages}` : went, left > 0);
  }

  async #mended({ frame, points, radius, restores }, step) {
    await this.#fetchPage(frame, step);
    const { base, mends } = this.layers(frame, step);
    const bitmap = await bitmapOf(base);
    const stroke = { frame, points, radius, restores };
    const box = boxAround(stroke, bitmap);
    if (!box) return null;
    const around = drawn(bitmap, mends, box);
    if (restores) return { ...stroke, box, patch: restore(around, box, await bitmapOf(this.originals.get(frame)), stroke) };
    const strokes = JSON.stringify([{ radius, points: points.map(([x, y]) => [x - box.x, y - box.y]) }]);
    const { blob } = await post("mend", { image: await around.convertToBlob(), strokes });
    return { ...stroke, box, patch: await createImageBitmap(blob, { colorSpaceConversion: "none" }) };
  }

  mend(stroke) {
    this.pending.push(stroke);
    return this.#job("", async () => {
      const mend = await this.#mended(stroke, this.step).finally(() => this.pending.shift());
      if (!mend) return;
      this.view = "result";
      this.#commit({ mends: [...this.step.mends, mend] });
      this.#tell(stroke.restores ? "restored" : "mended");
    });
  }

  /** The finished file, erased first if need be; undefined if nothing changed or it failed. */
  finish(erasesFirst) {
    return this.#job("", async () => {
      if (this.isStale || (erasesFirst && !this.step.result)) await this.#erase();
      if (!this.hasOutput) return;
      const { step } = this;
      const blob = step.mends.length ? await this.#withMends(step) : step.result.file;
      const name = this.file.name.replace(/(\.[^.]*)?$/, "-clean$1");
      return { name, blob, noteSaved: () => (this.#saved = step) };
    });
  }

  /** It is made anew from the original, so that a lossy format is coded only once. */
  async #withMends(step) {
    const { status } = this;
    this.#tell("saving…");
    const layer = [];
    const pages = new Set(step.mends.filter((mend) => !mend.restores).map((mend) => mend.frame));
    for (const page of [...pages].sort((a, b) => a - b)) {
      // Only the patches count, and the rest of the layer is left empty to keep it small.
      const { base, mends } = this.layers(page, step);
      const { width, height } = await bitmapOf(base);
      const blank = new OffscreenCanvas(1, 1);
      blank.getContext("2d");
      layer.push(await drawn(blank, mends, { x: 0, y: 0, width, height }).convertToBlob());
    }
    const strokes = JSON.stringify(step.mends, ["frame", "points", "radius", "restores"]);
    const choice = step.result ? JSON.parse(step.result.choice) : { search: false };
    const { blob } = await post("erase", { image: this.file, ...choice, strokes, layer });
    this.status = status;
    return blob;
  }
}
