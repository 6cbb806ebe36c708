// What the mouse, fingers and keys do on the stage.

import { $ } from "./dom.js";

const CLICK_SLACK = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
const middle = (points) => [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);

function placeOf(event) {
  const { left, top } = $("stage").getBoundingClientRect();
  return [event.clientX - left, event.clientY - top];
}

export function listen(stage) {
  const pointers = new Map();
  let pressed = null;

  function moveBrush(place) {
    stage.cursor = place;
    stage.stroke?.points.push(stage.camera.toPicture(place));
  }

  function startStroke() {
    const radius = $("size").value / 2 / stage.camera.scale;
    stage.stroke = { frame: stage.picture.page, restores: stage.tool === "restore", radius, points: [] };
    moveBrush(stage.cursor);
  }

  function endStroke() {
    if (stage.stroke) stage.picture.mend(stage.stroke);
    stage.stroke = null;
  }

  /** Handlers run only while a picture shows. */
  const on = (target, type, handle) =>
    $(target).addEventListener(type, (event) => {
      if (!stage.camera) return pointers.clear();
      handle(event);
      stage.changed();
    }, { passive: false });

  on("stage", "pointerdown", (event) => {
    if (event.button > 1 || $("divider").contains(event.target)) return;
    $("stage").setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, (stage.cursor = placeOf(event)));
    const isAlone = pointers.size === 1 && event.button === 0;
    pressed = isAlone ? { place: stage.cursor, target: event.target } : null;
    stage.stroke = null; // a second finger makes it a pinch
    if (isAlone && stage.tool !== "move") startStroke();
  });

  on("stage", "pointermove", (event) => {
    const place = placeOf(event);
    if (!pointers.has(event.pointerId) || stage.stroke) return moveBrush(place);
    const before = [...pointers.values()];
    const after = [...pointers.set(event.pointerId, place).values()];
    if (pressed && distance(pressed.place, place) < CLICK_SLACK) return;
    const [from, to] = [before, after].map(middle);
    pressed = null;
    stage.camera.pan(to[0] - from[0], to[1] - from[1]);
    if (after.length === 2) stage.camera.zoom(distance(...after) / (distance(...before) || 1), to);
  });

  on("stage", "pointerup", (event) => {
    if (!pointers.delete(event.pointerId)) return;
    if (!stage.stroke) pressed?.target.dispatchEvent(new Event("pick"));
    endStroke();
  });

  on("stage", "pointercancel", (event) => {
    pointers.delete(event.pointerId);
    stage.stroke = null;
  });

  on("stage", "wheel", (event) => {
    event.preventDefault();
    // A trackpad's pinch comes as small steps with Ctrl, and Firefox may count in lines.
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 5 : 1);
    stage.camera.zoom(2 ** (-Math.max(-200, Math.min(200, pixels)) / 300), placeOf(event));
  });

  on("stage", "keydown", (event) => {
    const step = ARROWS[event.key]?.map((sign) => sign * (event.shiftKey ? 4 : 1));
    if (!step && event.key !== " ") return;
    event.preventDefault();
    if (event.target === $("divider")) slide(stage.split + (step?.[0] ?? 0) * 0.05);
    else if (stage.tool === "move") step && stage.camera.pan(-40 * step[0], -40 * step[1]);
    else if (step) nudgeBrush(step.map((steps) => 6 * steps));
    else if (!stage.stroke) startStroke();
  });

  /** At the stage's edge, the picture moves instead. */
  function nudgeBrush(step) {
    const size = [$("stage").clientWidth, $("stage").clientHeight];
    const wanted = stage.cursor.map((value, axis) => value + step[axis]);
    const place = wanted.map((value, axis) => Math.max(0, Math.min(size[axis], value)));
    if (distance(place, wanted)) stage.camera.pan(place[0] - wanted[0], place[1] - wanted[1]);
    moveBrush(place);
  }

  on("stage", "keyup", (event) => event.key === " " && endStroke());

  const slide = (share) => (stage.split = Math.max(0, Math.min(1, share)));
  on("divider", "pointerdown", (event) => $("divider").setPointerCapture(event.pointerId));
  on("divider", "pointermove", (event) => {
    const [left, right] = stage.visible;
    if ($("divider").hasPointerCapture(event.pointerId)) slide((placeOf(event)[0] - left) / (right - left));
  });
}
