// Choosing what goes: the list of lines, their outlines, and the kinds of secret.

import { $, element, shape, whenChanged } from "./dom.js";

const kinds = [...$("secrets").querySelectorAll("[type=checkbox]")];

export class Choice {
  #rows = [];

  constructor(current) {
    this.current = current;
    const presets = { all: () => true, none: () => false, overlaid: (line) => line.kind !== "scene" };
    for (const [id, goes] of Object.entries(presets))
      $(id).onclick = async () => {
        const picture = current();
        if (picture.redacts || !picture.lines) await picture.lookFor([], "");
        if (picture.lines) picture.tick(goes);
      };
    $("personal").onclick = () => current().lookFor(current().redacts ? [] : kinds.map((box) => box.value), "");
    $("secrets").onchange = () =>
      current().lookFor(kinds.filter((box) => box.checked).map((box) => box.value), $("pattern").value);
  }

  #row(picture, line, index) {
    const toggle = () => picture.tick((other) => picture.step.kept.has(other) === (other === line));
    const outline = shape("polygon", { points: line.polygon.join(" ") });
    const tick = element("input", { type: "checkbox", onchange: toggle });
    const label = element("label", {}, tick, line.text || line.secret || `Line ${index + 1}`);
    const point = (isPointed) => () => outline.classList.toggle("pointed", isPointed);
    outline.addEventListener("pick", toggle);
    label.onpointerenter = tick.onfocus = point(true);
    label.onpointerleave = tick.onblur = point(false);
    return { line, outline, tick, item: element("li", {}, label) };
  }

  // Rows are built anew only for other lines, so the focus stays where it is.
  #build = whenChanged((picture, lines) => {
    this.#rows = (lines ?? []).map((line, index) => this.#row(picture, line, index));
    $("lines").replaceChildren(...this.#rows.map((row) => row.item));
    $("outlines").replaceChildren(...this.#rows.map((row) => row.outline));
  });

  #fillForm = whenChanged((picture, redact, pattern) => {
    for (const box of kinds) box.checked = redact.includes(box.value);
    $("pattern").value = pattern;
  });

  render() {
    const picture = this.current();
    const { lines, step } = picture;
    this.#build(picture, lines);
    this.#fillForm(picture, step.redact, step.pattern);
    for (const { line, outline, tick } of this.#rows) outline.classList.toggle("kept", !(tick.checked = !step.kept.has(line)));
    $("personal").setAttribute("aria-pressed", picture.redacts);
    $("secrets").hidden = !picture.redacts && !$("secrets").contains(document.activeElement);
    const ticked = this.#rows.filter((row) => row.tick.checked).length;
    $("count").textContent = lines?.length ? `${ticked} of ${lines.length} ticked. Click one to keep it.` : "";
  }
}
