// Elements. Text goes into text nodes only, so it can never become markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {...(Node | string)} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} text @param {() => void} onclick */
export function button(text, onclick) {
  return make("button", { type: "button", onclick }, text);
}

/**
 * @template {Element} Found
 * @param {string} selector @param {new () => Found} type @param {ParentNode} parent
 */
export function one(selector, type, parent = document) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the page has no ${selector}`);
  return element;
}

/** A long name, which may wrap after a dot or an underscore. @param {string} name */
export function breakable(name) {
  return name.split(/(?<=[._/])/).flatMap((part) => [part, make("wbr")]);
}

/** @param {string} name @param {string} type @param {string} text */
export function saveFile(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  make("a", { href, download: name }).click();
  // Some browsers read the file only after asking where to put it.
  setTimeout(() => URL.revokeObjectURL(href), 600_000);
}
