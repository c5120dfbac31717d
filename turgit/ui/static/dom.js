// Builds and updates nodes. A string only ever becomes a text node.

const SVG = new Set(["svg", "path", "defs", "marker"]);
const EVENTS = ["onclick", "oninput", "onchange", "ontoggle", "onkeydown", "onsubmit"];
// Control characters, and the overrides that make a line read as something else.
const CONTROLS = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

const printable = (text) => text.replace(CONTROLS, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(printable(String(child)))));

/** h("a.card.open", {href}, "text", node, [more]). The attributes may be left out, and empty children are. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  if (classes.length) node.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(children[0]?.constructor === Object ? children.shift() : {})) {
    if (EVENTS.includes(name)) node[name] = value;
    else if (value || value === 0 || value === "") assign(node, name, value === true ? "" : value);
  }
  for (const child of nodes(children)) node.append(child);
  return node;
}

function assign(node, name, value) {
  // The page's policy refuses a style attribute, but not the same through the object model.
  if (name === "style") node.style.cssText = value;
  else if (name === "value" && node instanceof HTMLTextAreaElement) node.value = value;
  else node.setAttribute(name, value);
}

/**
 * Make a node's children like these. Nodes that stay are kept, and so are focus, scrolling and selection.
 * `data-key` tells a node from its siblings, and one with `data-own` looks after its own insides.
 */
export function patch(parent, ...children) {
  const kind = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0] ?? ""}`;
  const spare = new Map();
  for (const old of parent.childNodes) spare.get(kind(old))?.push(old) ?? spare.set(kind(old), [old]);
  const wanted = nodes(children).map((fresh) => {
    const old = spare.get(kind(fresh))?.shift();
    return old ? update(old, fresh) : fresh;
  });
  for (const old of [...spare.values()].flat()) old.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function update(old, fresh) {
  if (old instanceof Text) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of EVENTS) old[name] = fresh[name];
  if (old.hasAttribute("data-own")) return old;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) assign(old, name, value);
  if (old.type === "checkbox") old.checked = fresh.checked;
  // A field that was typed in no longer follows its attribute. A form's field always shows its draft, but a filter
  // is ahead of the address while the person types.
  const follows = old.matches("select, textarea, input:not([type=checkbox])") && (old.form || old !== document.activeElement);
  const value = fresh.value;
  patch(old, [...fresh.childNodes]);
  if (follows && old.value !== value) old.value = value;
  return old;
}

export const cardOf = (taskId) => document.querySelector(`main :is(.card, .node)[data-key="${CSS.escape(taskId)}"]`);

/** A node loses the focus when it moves among its siblings, and a card that changes its column is a new node. */
export function keepingFocus(container, change) {
  const focused = container.contains(document.activeElement) && document.activeElement;
  change();
  if (!focused || focused === document.activeElement) return;
  const successor = focused.isConnected ? focused : focused.matches(".card") && cardOf(focused.dataset.key);
  (successor || container).focus({ preventScroll: true });
}
