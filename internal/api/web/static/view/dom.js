// All text enters the page through these functions, and only ever as text nodes.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} [className] @param {...(Node | string)} children
 */
export function el(tag, className = "", ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

/** @param {string} label @param {(event: MouseEvent) => void} onClick @param {string} [className] */
export function button(label, onClick, className) {
  const node = el("button", className, label);
  node.type = "button";
  node.onclick = onClick;
  return node;
}

/** @param {string} name One of the symbols in index.html. */
export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.classList.add("icon");
  use.setAttribute("href", `#i-${name}`);
  svg.append(use);
  return svg;
}

/** @param {string} name @param {string} label @param {() => void} onClick */
export function iconButton(name, label, onClick) {
  const node = button("", onClick, "plain");
  node.ariaLabel = node.title = label;
  node.append(icon(name));
  return node;
}

/** @param {string} href @param {...(Node | string)} children */
export const link = (href, ...children) => Object.assign(el("a", "", ...children), { href });

/**
 * A part that is made only when it is first opened.
 * @param {string} className @param {(Node | string)[]} heading @param {() => Node} make
 */
export function foldable(className, heading, make) {
  const node = el("details", className, el("summary", "", ...heading));
  node.addEventListener("toggle", () => node.append(make()), { once: true });
  return node;
}

/**
 * @template {HTMLElement} [Type=HTMLElement]
 * @param {string} id @param {new () => Type} [_type]
 */
export const byId = (id, _type) => /** @type {Type} */ (document.getElementById(id));

/**
 * Touches only what differs, so that a selection survives while a reply grows.
 * @param {Element} node @param {string} text
 */
export function setText(node, text) {
  const old = node.firstChild;
  if (!old && !text) return;
  if (!(old instanceof Text && text && text.startsWith(old.data))) node.textContent = text;
  else if (text.length > old.length) old.appendData(text.slice(old.length));
}

/**
 * Returns a function that makes a parent show a list. An entry keeps its node, and so its
 * focus and its open state, for as long as its key is in the list.
 * @template Entry
 * @param {Element} parent
 * @param {(entry: Entry) => unknown} keyOf
 * @param {(entry: Entry) => View<Entry>} create
 * @returns {(entries: Entry[]) => void}
 */
export function keyedList(parent, keyOf, create) {
  /** @type {Map<unknown, View<Entry>>} */
  const views = new Map();
  return (entries) => {
    const keys = new Set(entries.map(keyOf));
    for (const [key, view] of views) {
      if (!keys.has(key)) {
        view.node.remove();
        views.delete(key);
      }
    }
    const focused = document.activeElement;
    let place = parent.firstElementChild;
    for (const entry of entries) {
      const view = views.get(keyOf(entry)) ?? create(entry);
      views.set(keyOf(entry), view);
      view.update?.(entry);
      if (view.node === place) place = place.nextElementSibling;
      else parent.insertBefore(view.node, place);
    }
    // A node that is moved loses the focus.
    if (focused instanceof HTMLElement && focused !== document.activeElement && parent.contains(focused)) focused.focus({ preventScroll: true });
  };
}

/**
 * @template Entry
 * @typedef {{node: Element, update?: (entry: Entry) => void}} View
 */
