// Showing the picture that is open: its pixels, the divider, and what is marked on it.

import { Camera } from "./camera.js";
import { $, shape, whenChanged } from "./dom.js";
import { bitmapOf, draw } from "./layers.js";

const STROKE_COLOURS = { mend: "#ff2bd6", restore: "#00c8ff" };

export class Stage {
  picture = null;
  tool = "move";
  /** The one being drawn. */
  stroke = null;
  /** The brush's place on the stage. */
  cursor = [0, 0];
  /** The divider's place, as a share of the picture's visible width. */
  split = 0;
  isPeeking = false;

  constructor(changed) {
    this.changed = changed;
    new ResizeObserver(() => {
      if (this.camera?.isFitted) this.camera.fit();
      this.cursor = [$("stage").clientWidth / 2, $("stage").clientHeight / 2];
      changed();
    }).observe($("stage"));
  }

  /** Null while the picture's pixels are not on the stage. */
  get camera() {
    return this.#drawn === this.picture?.originals.get(this.picture.page) ? this.picture?.camera : null;
  }

  /** The left and right edge of what shows of the picture. */
  get visible() {
    const { x, width, scale } = this.camera;
    return [Math.max(0, x), Math.min($("stage").clientWidth, x + width * scale)];
  }

  open(picture) {
    Object.assign(this, { picture, tool: "move", stroke: null, split: 0 });
  }

  #drawn = null;
  #turn = 0;

  #paint = whenChanged(async (picture, original, base, ...mends) => {
    const turn = ++this.#turn;
    if (!original || !base) return;
    const [before, after] = await Promise.all([original, base].map(bitmapOf));
    if (turn !== this.#turn) return;
    if (this.#drawn !== original) draw($("before"), before, []);
    draw($("after"), after, mends);
    this.#drawn = original;
    const { width, height } = before;
    if (picture.camera?.width !== width || picture.camera?.height !== height)
      picture.camera = new Camera($("stage"), width, height);
    else if (picture.camera.isFitted) picture.camera.fit();
    this.changed();
  });

  #markPlaces = whenChanged((result, page) => {
    const boxes = (result?.places ?? []).filter((place) => place.page === page).map((place) => place.box);
    $("places").replaceChildren(...boxes.map(([x, y, right, bottom]) => shape("rect", { x, y, width: right - x, height: bottom - y })));
  });

  render() {
    const { picture } = this;
    const { base, mends } = picture.layers();
    this.#paint(picture, picture.originals.get(picture.page), base, ...mends);
    const { camera } = this;
    $("picture").hidden = !camera;
    $("stage").dataset.view = !camera || this.isPeeking ? "" : picture.view;
    $("stage").classList.toggle("brushing", this.tool !== "move");
    if (!camera) return;
    const { x, y, scale, width, height } = camera;
    const [left, right] = this.visible;
    const divider = left + this.split * (right - left);
    const split = $("stage").dataset.view === "result" ? (divider - x) / scale : width;
    const { style } = $("picture");
    Object.assign(style, { width: `${width}px`, height: `${height}px`, transform: `translate(${x}px, ${y}px) scale(${scale})` });
    style.setProperty("--px", 1 / scale);
    style.setProperty("--split", `${split}px`);
    $("picture").classList.toggle("magnified", scale >= 2);
    $("divider").style.left = `${divider}px`;
    $("divider").setAttribute("aria-valuenow", Math.round(100 * this.split));
    $("zoom").textContent = `${Math.round(100 * scale)}%`;
    const size = `${$("size").value}px`;
    Object.assign($("cursor").style, { left: `${this.cursor[0]}px`, top: `${this.cursor[1]}px`, width: size, height: size });
    this.#markPlaces(picture.step.result, picture.page);
    const strokes = [...picture.pending, this.stroke].filter((stroke) => stroke?.frame === picture.page);
    $("strokes").replaceChildren(...strokes.flatMap((stroke) => cased(stroke, scale)));
  }
}

/** With a white and a black rim, so that it shows on any colour. */
function cased({ points, radius, restores }, scale) {
  const colours = ["#000", "#fff", STROKE_COLOURS[restores ? "restore" : "mend"]];
  const path = [points[0], ...points].join(" ");
  return colours.map((stroke, n) => shape("polyline", { points: path, stroke, "stroke-width": 2 * radius + (6 - 3 * n) / scale }));
}
