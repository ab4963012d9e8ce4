// The keys that work anywhere in the page.

import { byId } from "./dom.js";

export function bindKeys() {
  addEventListener("keydown", (event) => {
    const { key, ctrlKey, metaKey, altKey, target } = event;
    if (document.querySelector("dialog[open], :popover-open") || event.isComposing || !(target instanceof Element)) return;
    const typing = target.matches("input, textarea, select");
    if (key === "k" && (ctrlKey || metaKey)) {
      event.preventDefault();
      search();
    } else if (key === "Escape" && !(target instanceof HTMLInputElement && target.type === "search" && target.value)) {
      document.getElementById("message")?.focus();
    } else if (/^\S$/u.test(key) && !typing && !ctrlKey && !metaKey && !altKey) {
      // The letter then goes where the focus is.
      (document.getElementById("message") ?? byId("filter")).focus();
    }
  });
}

function search() {
  const filter = byId("filter", HTMLInputElement);
  if (!filter.checkVisibility()) {
    // On a narrow screen the list is a view of its own.
    location.hash = "";
    byId("app").classList.remove("open");
  }
  filter.focus();
  filter.select();
}

/**
 * Lets the arrow keys move the focus among a parent's controls.
 * @param {HTMLElement} parent @param {string} selector @param {AbortSignal} [signal]
 */
export function arrowKeys(parent, selector, signal) {
  parent.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    const stops = /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
    event.preventDefault();
    stops[stops.findIndex((stop) => stop === event.target) + step]?.focus();
  }, { signal });
}
