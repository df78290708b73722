// Users' text only ever becomes text nodes.
export const $ = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const { hue, ...rest } = properties;
  const element = Object.assign(document.createElement(tag), rest);
  if (hue !== undefined) element.style.setProperty("--hue", hue);
  element.append(...children.filter(Boolean));
  return element;
}

// A step of the golden angle keeps the hues apart, however many labels are added.
export const hueOf = (labels, label) => (255 + 137.5 * labels.indexOf(label)) % 360;

export function shortened(text, limit) {
  const characters = [...text];
  return characters.length > limit ? `${characters.slice(0, limit).join("")}…` : text;
}

export function notify(message, isError = false) {
  Object.assign($("notice"), { textContent: message, className: isError ? "error" : "" });
}
