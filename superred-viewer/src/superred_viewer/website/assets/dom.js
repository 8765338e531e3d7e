// Builds elements and formats values. Strings only ever become text nodes, never markup.

const UNPRINTABLE = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Control characters would be invisible or reorder the text, so they are written as escapes. */
function printable(text) {
  return text.replace(UNPRINTABLE, (character) => {
    const code = character.charCodeAt(0).toString(16).padStart(2, "0");
    return `\\${code.length > 2 ? "u" : "x"}${code}`;
  });
}

function fill(element, classes, parts) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const part of parts.flat(Infinity)) {
    if (part?.constructor === Object) setAttributes(element, part);
    else if (part && typeof part === "string") element.append(printable(part));
    else if (part || part === 0) element.append(part);
  }
  return element;
}

function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element[name] = (element.handlers ??= {})[name] = value;
    else if (name === "style")
      for (const rule of Object.entries(value)) element.style.setProperty(...rule);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
}

/** h("a.button", { href }, "Open"): a tag with classes, then attributes and children in any order. */
function h(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, parts);
}

function svg(selector, ...parts) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, parts);
}

const whole = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${whole(number)} ${noun}${number === 1 ? "" : "s"}`;
const decimal = (number) => number.toLocaleString("en", { maximumSignificantDigits: 3 });
const capitalised = (text) => text[0].toUpperCase() + text.slice(1);
const distinct = (values) => [...new Set(values)];
const naturally = new Intl.Collator("en", { numeric: true }).compare;

/** Never rounds a breach down to 0%, or a task that held up to 100%. */
function percent(share) {
  if (share == null) return "n/a";
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${Number((100 * share).toFixed(1))}%`;
}

function moment(timestamp) {
  return new Date(timestamp).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
