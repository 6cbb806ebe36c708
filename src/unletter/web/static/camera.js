// Where a picture lies on the stage: the screen position of its corner, and its scale.

const MARGIN = 16, LARGEST = 32, KEPT_IN_VIEW = 48;
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export class Camera {
  /** It stays fitted as the window changes, until it is moved. */
  isFitted = true;

  constructor(stage, width, height) {
    Object.assign(this, { stage, width, height });
    this.fit();
  }

  get #fitting() {
    const { clientWidth, clientHeight } = this.stage;
    return clamp(Math.min((clientWidth - 2 * MARGIN) / this.width, (clientHeight - 2 * MARGIN) / this.height), 1e-3, 1);
  }

  fit() {
    this.scale = this.#fitting;
    this.x = Math.round((this.stage.clientWidth - this.width * this.scale) / 2);
    this.y = Math.round((this.stage.clientHeight - this.height * this.scale) / 2);
    this.isFitted = true;
  }

  pan(dx, dy) {
    this.x = clamp(this.x + dx, KEPT_IN_VIEW - this.width * this.scale, this.stage.clientWidth - KEPT_IN_VIEW);
    this.y = clamp(this.y + dy, KEPT_IN_VIEW - this.height * this.scale, this.stage.clientHeight - KEPT_IN_VIEW);
    this.isFitted = false;
  }

  /** About a point of the stage, by default its middle. */
  zoom(factor, [x, y] = [this.stage.clientWidth / 2, this.stage.clientHeight / 2]) {
    const grown = clamp(this.scale * factor, this.#fitting / 2, LARGEST) / this.scale;
    this.scale *= grown;
    this.pan((this.x - x) * (grown - 1), (this.y - y) * (grown - 1));
  }

  toPicture([x, y]) {
    return [(x - this.x) / this.scale, (y - this.y) / this.scale].map((value) => Math.round(value * 10) / 10);
  }
}
