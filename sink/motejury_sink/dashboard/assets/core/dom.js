// Elements are built from values, never from markup, so a name such as <b> stays text.

const SVG_TAGS = new Set(["svg", "g", "path", "text", "rect", "circle"]);
const HANDLERS = ["onclick", "onchange", "oninput", "onsubmit"];

/** `h("a.button.quiet", {href}, "text", child)`. Children and attributes that are null or false are left out. */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (value == null || value === false) continue;
    if (name.startsWith("on")) element[name] = value;
    // The content security policy allows styles through the object model only.
    else if (name === "style") element.style.cssText = value;
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...asNodes(children));
  return element;
}

function asNodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}

/** Give `region` these children, changing only what differs, so that focus and selections survive live updates. */
export function render(region, ...children) {
  const wanted = asNodes(children);
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...region.childNodes]) if (!keys.has(keyOf(child))) child.remove();
  const keyed = new Map([...region.childNodes].filter(keyOf).map((child) => [keyOf(child), child]));
  let cursor = region.firstChild;
  for (const fresh of wanted) {
    const key = keyOf(fresh);
    const match = key ? keyed.get(key) : cursor && !keyOf(cursor) && cursor;
    const node = match && match.nodeName === fresh.nodeName ? update(match, fresh) : fresh;
    if (node === cursor) cursor = cursor.nextSibling;
    else region.insertBefore(node, cursor);
  }
  while (cursor) {
    const next = cursor.nextSibling;
    cursor.remove();
    cursor = next;
  }
}

function keyOf(node) {
  return node.dataset?.key;
}

function update(current, fresh) {
  if (current instanceof Text) {
    if (current.data !== fresh.data) current.data = fresh.data;
    return current;
  }
  for (const name of current.getAttributeNames()) if (!fresh.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (current.getAttribute(name) === value) continue;
    if (name === "style") current.style.cssText = value;
    else current.setAttribute(name, value);
  }
  for (const handler of HANDLERS) current[handler] = fresh[handler];
  render(current, ...fresh.childNodes);
  return current;
}
