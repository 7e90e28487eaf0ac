// Building the page. Text only ever goes in as text nodes, so no query can become markup.

export const find = (selector) => document.querySelector(selector);

export const make = (tag, attributes, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const draw = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Names that start with "--" are style properties: the page's policy forbids `style`. */
function fill(element, attributes = {}, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const decimal = (number, digits = 2) =>
  number.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const day = (text, parts = { dateStyle: "medium" }) =>
  new Date(text).toLocaleDateString("en-GB", { ...parts, timeZone: "UTC" });
