// The first half of a double click often puts another button under the pointer: the next run's Cancel,
// or the next request's Allow. So the second half presses nothing, and neither does a key that is held down.

export function guardClicks() {
  const ignore = (/** @type {Event} */ event) => {
    if (!(event.target instanceof Element) || !event.target.closest("button:not(.repeats)")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", (click) => click.detail > 1 && ignore(click), { capture: true });
  addEventListener("keydown", (key) => key.repeat && key.key === "Enter" && ignore(key), { capture: true });
}

// A click that comes sooner than this after a change was meant for what was there before.
export const readingMs = 400;

/** Returns a function that disables a card's buttons for that long. @param {HTMLFieldSetElement} actions */
export function holder(actions) {
  let timer = 0;
  return () => {
    actions.disabled = true;
    clearTimeout(timer);
    timer = setTimeout(() => (actions.disabled = false), readingMs);
  };
}
