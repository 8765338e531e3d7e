// Brings the page in line with a newly built view. What is unchanged stays the same element, so
// that an update disturbs no typing, focus, selection, scrolling or open menu.

const keyOf = (node) => `${node.nodeName}#${node.id}.${node.getAttribute?.("class")}`;

/** With `steady`, the rows of a table under the pointer keep their places, and new ones go last. */
function patchChildren(parent, wanted, steady) {
  const before = [...parent.childNodes];
  const spare = Map.groupBy(before, keyOf);
  let children = wanted.map((fresh) => {
    const old = spare.get(keyOf(fresh))?.shift();
    return old ? patch(old, fresh, steady) : fresh;
  });
  if (steady && parent.matches("tbody:hover")) children = distinct([...before, ...children]);
  else for (const unused of [...spare.values()].flat()) unused.remove();
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

function patch(old, fresh, steady) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  const { value } = fresh;
  patchAttributes(old, fresh);
  Object.assign(old, fresh.handlers);
  patchChildren(old, [...fresh.childNodes], steady);
  if (old.matches("input, select") && old !== document.activeElement) old.value = value;
  return old;
}

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style")
      old.style.cssText = value; // the policy forbids the attribute
    else old.setAttribute(name, value);
  }
}

/** `steady` is for an update that the reader did not ask for. */
function redraw(element, content, steady) {
  const focused = document.activeElement;
  const pointedAt = steady && element.querySelector("tr.linked:hover");
  const top = () => pointedAt.getBoundingClientRect().top;
  const wasAt = pointedAt && top();
  element.style.marginTop = "";
  patchChildren(element, [...h("div", content).childNodes], steady);
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (!pointedAt?.isConnected) return;
  scrollBy(0, top() - wasAt);
  element.style.marginTop = `${Math.round(wasAt - top())}px`; // if the page cannot scroll so far
}
