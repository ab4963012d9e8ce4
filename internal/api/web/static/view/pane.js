/** @import {Feed} from "../model/feed.js" */
/** @import {Item} from "../model/transcript.js" */
/** @import {View} from "./dom.js" */
import { button, el, keyedList } from "./dom.js";
import { complain } from "./notice.js";

// An item weighs 1, and 1 more for each 500 characters. The pane holds at most three pages.
const pageWeight = 100;
const slackPixels = 40;
const nearPixels = 300;

/**
 * The transcript. It puts only a window of the items in the page, however many there are,
 * and moves that as the reader scrolls. It follows the end until the reader scrolls away.
 */
export class Pane {
  /** @type {Item[]} */
  #items = [];
  #first = 0;
  #end = 0;
  #following = true;
  #moving = false;
  #top = 0;
  /** What the reader has opened, until it is filled. @type {HTMLDetailsElement | undefined} */
  #opened;
  #scroller;
  #feed;
  #draw;
  #list = el("ol");
  #resizes = new ResizeObserver(() => (this.#following ? this.#pin() : this.#showOpened()));
  #earlier = button("Show earlier", () => void this.#move(-1), "more repeats");
  #later = button("Show later", () => void this.#move(1), "more repeats");
  #latest = button("↓ Latest", () => this.follow(), "latest");

  /** @param {HTMLElement} scroller @param {Feed} feed @param {(item: Item) => View<Item>} create */
  constructor(scroller, feed, create) {
    this.#scroller = scroller;
    this.#feed = feed;
    // After a backup is restored, the same number may be another kind of event.
    this.#draw = keyedList(this.#list, (/** @type {Item} */ { key, kind, time }) => `${key} ${kind} ${time}`, create);
    scroller.append(this.#earlier, this.#list, this.#later, this.#latest);
    scroller.onscroll = () => this.#scrolled();
    this.#list.onclick = ({ target }) => target instanceof Element && this.#toggled(target.closest("summary")?.parentElement);
    // Markdown and diffs come a moment after their items.
    this.#resizes.observe(scroller);
    this.#resizes.observe(this.#list);
  }

  show() {
    if (!this.#feed.tail) this.#following = true;
    if (this.#following && !this.#feed.excerpt) this.#feed.trim();
    this.#adopt();
    if (this.#following) {
      this.#end = this.#items.length;
      this.#first = this.#reach(this.#end, -1, 1);
    } else {
      this.#end = Math.max(this.#end, this.#reach(this.#first, 1, 3));
    }
    this.#draw(this.#items.slice(this.#first, this.#end));
    this.#earlier.hidden = this.#first === 0 && !this.#feed.hasMore(-1);
    this.#later.hidden = this.#end === this.#items.length && !this.#feed.hasMore(1);
    this.#setFollowing(this.#following);
    this.#pin();
  }

  follow() {
    if (document.activeElement === this.#latest) this.#scroller.focus();
    [this.#following, this.#feed.excerpt] = [true, undefined];
    this.show();
  }

  /** Brings the item that shows an event into view, and marks it. @param {number} seq */
  reveal(seq) {
    this.#adopt();
    const exact = this.#items.findIndex((item) => item.seq === seq);
    const at = Math.max(0, exact < 0 ? this.#items.findLastIndex((item) => item.seq < seq) : exact);
    [this.#following, this.#first, this.#end] = [false, this.#reach(at, -1, 1), at];
    this.show();
    this.#list.querySelector(".found")?.classList.remove("found");
    const node = this.#list.children[at - this.#first];
    node?.classList.add("found");
    node?.scrollIntoView({ block: "start" });
    this.#top = this.#scroller.scrollTop;
  }

  close() {
    this.#resizes.disconnect();
  }

  /** Takes the feed's items. If it has folded them again, the window stays on the same ones. */
  #adopt() {
    const items = this.#feed.shown?.transcript.items ?? [];
    if (items === this.#items) return;
    const kept = new Set(this.#items.slice(this.#first, this.#end).map(({ key }) => key));
    this.#items = items;
    this.#first = Math.max(0, items.findIndex(({ key }) => kept.has(key)));
    this.#end = items.findLastIndex(({ key }) => kept.has(key)) + 1;
  }

  /** Moves one edge of the window by a page, and keeps the item that was at that edge in its place. @param {-1 | 1} direction */
  async #move(direction) {
    if (this.#moving) return;
    this.#moving = true;
    this.#following = false;
    if (direction < 0 ? this.#first === 0 : this.#end === this.#items.length) await this.#feed.extend(direction).catch(complain);
    this.#moving = false;
    if (this.#following) return;

    // The very first item may be the end of a message, which is now whole.
    const anchor = direction < 0 ? (this.#list.children[1] ?? this.#list.firstElementChild) : this.#list.lastElementChild;
    const offset = () => (anchor?.isConnected ? anchor.getBoundingClientRect().top : NaN);
    const before = offset();
    this.#adopt();
    const edge = this.#reach(direction < 0 ? this.#first : this.#end, direction, 1);
    const far = this.#reach(edge, direction < 0 ? 1 : -1, 3);
    [this.#first, this.#end] = direction < 0 ? [edge, far] : [far, edge];
    this.show();
    const moved = offset() - before;
    if (moved) this.#scroller.scrollTop += moved;
    this.#top = this.#scroller.scrollTop;
  }

  /** @param {number} edge @param {-1 | 1} step @param {number} pages */
  #reach(edge, step, pages) {
    for (let left = pages * pageWeight; left > 0; edge += step) {
      const item = this.#items[step < 0 ? edge - 1 : edge];
      if (!item) break;
      left -= 1 + item.text.length / 500;
    }
    return edge;
  }

  // Only a move up ends the following: the list may have grown since the pane last scrolled itself.
  #scrolled() {
    const { scrollTop: top, scrollHeight, clientHeight } = this.#scroller;
    const before = this.#top;
    this.#top = top;
    if (this.#atEnd() || top < before) this.#setFollowing(this.#atEnd());
    if (this.#following) return;
    if (top < before && top < nearPixels && !this.#earlier.hidden) void this.#move(-1);
    else if (top > before && scrollHeight - top - clientHeight < nearPixels && !this.#later.hidden) void this.#move(1);
  }

  /** What the reader opens stays where it is, and grows downward. @param {Element | null | undefined} details */
  #toggled(details) {
    if (!(details instanceof HTMLDetailsElement)) return;
    this.#following = false;
    details.addEventListener("toggle", () => {
      this.#opened = details;
      this.#showOpened();
    }, { once: true });
  }

  #showOpened() {
    const details = this.#opened;
    if (!details) return;
    if (details.open) details.scrollIntoView({ block: "nearest" });
    if (details.open && details.querySelector("[aria-busy]")) return;
    this.#opened = undefined;
    this.#setFollowing(this.#atEnd());
  }

  #atEnd() {
    const { scrollHeight, scrollTop, clientHeight } = this.#scroller;
    return this.#later.hidden === true && scrollHeight - scrollTop - clientHeight < slackPixels;
  }

  /** @param {boolean} following */
  #setFollowing(following) {
    this.#following = following;
    // At its end, an excerpt has caught up with the log.
    if (following) this.#feed.excerpt = undefined;
    this.#latest.hidden = following;
    this.#scroller.classList.toggle("following", following);
  }

  #pin() {
    if (!this.#following) return;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#top = this.#scroller.scrollTop;
  }
}
