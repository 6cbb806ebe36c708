// Text only ever enters the page as text, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** A button that is really disabled would lose the focus. */
export const enable = (id, isEnabled) => $(id).setAttribute("aria-disabled", !isEnabled);

/** Gives a function that does `work` only when its arguments differ from the last call's. */
export function whenChanged(work) {
  let last = null;
  return (...values) => {
    if (last?.length === values.length && values.every((value, n) => value === last[n])) return;
    last = values;
    work(...values);
  };
}
