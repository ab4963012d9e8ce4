/** @import {View} from "./dom.js" */
import { button, el, keyedList } from "./dom.js";

// An entry weighs 1, and 1 more for each 500 characters. A pane holds at most three pages.
const pageWeight = 150;
const slackPixels = 40;

/**
 * A scrolling list that puts only a window of its entries in the page, however many there are.
 * It follows the end until the reader scrolls away.
 * @template {{text: string}} Entry
 */
export class Pane {
  /** @type {Entry[]} */
  #entries = [];
  #first = 0;
  #end = 0;
  #following = true;
  #top = 0;
  #scroller;
  #draw;
  #list = el("ol");
  #earlier = button("Show earlier", () => this.#move(this.#reach(this.#first, -1, 1), -1), "more earlier");
  #later = button("Show later", () => this.#move(this.#reach(this.#end, 1, 1), 1), "more later");
  #latest = button("↓ Latest", () => this.follow(), "latest");

  /** @param {HTMLElement} scroller @param {(entry: Entry) => View<Entry>} create */
  constructor(scroller, create) {
    this.#scroller = scroller;
    this.#draw = keyedList(this.#list, (/** @type {Entry} */ entry) => entry, create);
    scroller.append(this.#earlier, this.#list, this.#later, this.#latest);
    scroller.onscroll = () => this.#scrolled();
    scroller.addEventListener("toggle", ({ target }) => target instanceof HTMLDetailsElement && this.#toggled(target), { capture: true });
    new ResizeObserver(() => this.#pin()).observe(scroller);
  }

  /** @param {Entry[]} entries may grow, and its entries may change, between calls. */
  show(entries) {
    if (entries !== this.#entries) {
      this.#entries = entries;
      this.#following = true;
    }
    this.#render();
  }

  follow() {
    this.#following = true;
    this.#render();
  }

  #render() {
    if (this.#following) {
      this.#end = this.#entries.length;
      this.#first = this.#reach(this.#end, -1, 1);
    } else {
      this.#end = Math.max(this.#end, this.#reach(this.#first, 1, 3));
    }
    this.#draw(this.#entries.slice(this.#first, this.#end));
    this.#earlier.hidden = this.#first === 0;
    this.#later.hidden = this.#end === this.#entries.length;
    this.#setFollowing(this.#following);
    this.#pin();
  }

  /**
   * Moves one edge of the window, and keeps the entry that was at that edge in its place.
   * @param {number} edge @param {-1 | 1} direction
   */
  #move(edge, direction) {
    const anchor = direction < 0 ? this.#list.firstElementChild : this.#list.lastElementChild;
    const offset = () => anchor?.getBoundingClientRect().top ?? 0;
    const before = offset();
    const far = this.#reach(edge, direction < 0 ? 1 : -1, 3);
    [this.#first, this.#end] = direction < 0 ? [edge, far] : [far, edge];
    this.#following = false;
    this.#render();
    this.#scroller.scrollTop += offset() - before;
    this.#top = this.#scroller.scrollTop;
  }

  /** @param {number} edge @param {-1 | 1} step @param {number} pages */
  #reach(edge, step, pages) {
    for (let left = pages * pageWeight; left > 0; edge += step) {
      const entry = this.#entries[step < 0 ? edge - 1 : edge];
      if (!entry) break;
      left -= 1 + entry.text.length / 500;
    }
    return edge;
  }

  // Only a move up ends the following: the list may have grown since the pane last scrolled itself.
  #scrolled() {
    const top = this.#scroller.scrollTop;
    if (this.#atEnd() || top < this.#top) this.#setFollowing(this.#atEnd());
    this.#top = top;
  }

  /** What the reader opens comes into view, and stays there. @param {HTMLDetailsElement} details */
  #toggled(details) {
    this.#following = false;
    // By the next frame, its own listener has filled it.
    requestAnimationFrame(() => {
      if (details.open) details.scrollIntoView({ block: "nearest" });
      this.#setFollowing(this.#atEnd());
    });
  }

  #atEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
    return this.#later.hidden === true && scrollHeight - scrollTop - clientHeight < slackPixels;
  }

  /** @param {boolean} following */
  #setFollowing(following) {
    this.#following = following;
    this.#latest.hidden = following;
  }

  #pin() {
    if (!this.#following) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }
}
