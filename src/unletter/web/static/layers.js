// A page's pixels: a PNG from the server, and over it the patch of each mend, in order.

const CONTEXT = 96;
const MOST_BITMAPS = 4;
const bitmaps = new Map();

/** The latest few stay decoded. */
export function bitmapOf(blob) {
  const bitmap = bitmaps.get(blob) ?? createImageBitmap(blob, { colorSpaceConversion: "none" });
  bitmaps.delete(blob);
  bitmaps.set(blob, bitmap);
  if (bitmaps.size > MOST_BITMAPS) bitmaps.delete(bitmaps.keys().next().value);
  return bitmap;
}

/** Makes the canvas show the `box` of the layers, by default all. */
export function draw(canvas, base, mends, box = { x: 0, y: 0, width: base.width, height: base.height }) {
  Object.assign(canvas, { width: box.width, height: box.height });
  const pen = canvas.getContext("2d");
  pen.drawImage(base, -box.x, -box.y);
  for (const { patch, box: { x, y, width, height } } of mends) {
    pen.clearRect(x - box.x, y - box.y, width, height);
    pen.drawImage(patch, x - box.x, y - box.y);
  }
  return canvas;
}

export const drawn = (...layers) => draw(new OffscreenCanvas(1, 1), ...layers);

/** The stroke with the ground around it; null if it lies off the picture. */
export function boxAround({ points, radius }, size) {
  const span = (axis, length) => {
    const values = points.map((point) => point[axis]);
    const [low, high] = [Math.min(...values) - radius, Math.max(...values) + radius];
    const margin = Math.max(CONTEXT, 3 * radius);
    const start = Math.max(0, Math.floor(low - margin));
    return [start, high > 0 && low < length ? Math.min(length, Math.ceil(high + margin)) - start : 0];
  };
  const [[x, width], [y, height]] = [span(0, size.width), span(1, size.height)];
  return width && height ? { x, y, width, height } : null;
}

/** Changes `patch`, which shows `box`, to the original under the stroke. */
export function restore(patch, box, original, { points, radius }) {
  const trace = (canvas, mode) => {
    const pen = canvas.getContext("2d");
    Object.assign(pen, { globalCompositeOperation: mode, lineWidth: 2 * radius, lineCap: "round", lineJoin: "round" });
    pen.beginPath();
    pen.moveTo(points[0][0] - box.x - 0.01, points[0][1] - box.y);
    for (const [x, y] of points) pen.lineTo(x - box.x, y - box.y);
    pen.stroke();
    return pen;
  };
  const part = drawn(original, [], box);
  trace(part, "destination-in");
  Object.assign(trace(patch, "destination-out"), { globalCompositeOperation: "lighter" }).drawImage(part, 0, 0);
  return patch;
}
