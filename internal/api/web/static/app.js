/** @import {Api} from "./net/api.js" */
import { opened } from "./model/address.js";
import { Board } from "./model/board.js";
import { Feed } from "./model/feed.js";
import { Outbox } from "./model/outbox.js";
import { nameOf } from "./model/session.js";
import { Link } from "./net/link.js";
import { Renderer } from "./net/renderer.js";
import { create } from "./view/create.js";
import { byId, setText } from "./view/dom.js";
import { SessionList } from "./view/list.js";
import { forgetOutage } from "./view/notice.js";
import { SessionView } from "./view/session.js";

// Often enough for ages in minutes.
const clockMs = 30_000;

/** Joins the parts for as long as one token holds: the address, and one redraw for each frame in which anything changed. */
export class App {
  /** @type {{feed: Feed, closed: AbortController, at: number, view?: SessionView} | undefined} */
  #open;
  /** By session. They go on sending after their session is left. @type {Map<string, Outbox>} */
  #outboxes = new Map();
  #frame = 0;
  #link;
  #board;
  #list;
  #renderer;
  #signal;

  /** @param {Api} api @param {AbortSignal} signal */
  constructor(api, signal) {
    this.#signal = signal;
    this.#link = new Link(api, this.#changed, signal);
    this.#board = new Board(this.#link, this.#changed, signal);
    this.#list = new SessionList(api, this.#board, this.#changed, signal);
    this.#renderer = new Renderer(api);
    byId("new").onclick = byId("blank-new").onclick = () => create(api, [...(this.#board.sessions?.values() ?? [])], this.#open?.feed.info);
    addEventListener("hashchange", () => this.#route(), { signal });
    addEventListener("focus", this.#changed, { signal });
    document.addEventListener("visibilitychange", this.#changed, { signal });
    const clock = setInterval(this.#changed, clockMs);
    signal.addEventListener("abort", () => {
      clearInterval(clock);
      this.#close();
      this.#markTab();
    });
    this.#route();
  }

  #route() {
    const { session, at } = opened();
    if (session !== this.#open?.feed.session) this.#close();
    if (session && !this.#open) {
      const closed = new AbortController();
      this.#open = { feed: new Feed(this.#link, session, this.#changed, closed.signal), closed, at };
    }
    if (this.#open) this.#open.at = at;
    byId("app").classList.toggle("open", Boolean(session));
    this.#draw();
  }

  #close() {
    this.#open?.closed.abort();
    this.#open?.view?.close();
    this.#open = undefined;
  }

  #changed = () => {
    if (this.#signal.aborted) return;
    // A hidden tab gets no frames.
    if (document.hidden) {
      this.#markTab();
      this.#open?.feed.trim();
    }
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  };

  #draw() {
    this.#frame = 0;
    if (this.#signal.aborted) return;
    const { trouble } = this.#link;
    setText(byId("offline"), trouble && `${trouble} Reconnecting…`);
    if (!trouble && byId("app").classList.contains("offline")) forgetOutage();
    byId("app").classList.toggle("offline", Boolean(trouble));

    const open = this.#open;
    const info = open?.feed.info;
    if (info && !document.hidden) this.#board.unread.delete(info.id);
    this.#markTab();
    this.#list.show(info?.id);
    byId("blank").hidden = Boolean(open && !open.feed.gone);
    setText(byId("blank-text"), open ? "There is no such session. It may have been deleted." : this.#board.sessions?.size === 0 ? "No sessions yet." : "Choose a session.");
    if (!open) return;
    if (!info) {
      open.view?.close();
      open.view = undefined;
      return;
    }
    const { api } = this.#link;
    const outbox = this.#outboxes.get(info.id) ?? new Outbox(api, info.id, this.#changed);
    this.#outboxes.set(info.id, outbox);
    open.view ??= new SessionView({ api, renderer: this.#renderer, feed: open.feed, board: this.#board, outbox, changed: this.#changed }, info);
    open.view.show(info);
    if (open.at && open.feed.tail) {
      void open.view.reveal(open.at);
      open.at = 0;
    }
  }

  #markTab() {
    const [calling, info] = [this.#signal.aborted ? 0 : this.#board.calling, this.#open?.feed.info];
    const title = `${calling ? `(${calling}) ` : ""}${info ? `${nameOf(info)} · ` : ""}agentruntime`;
    if (document.title !== title) document.title = title;
    const icon = `static/icon${calling ? "-marked" : ""}.svg`;
    if (byId("favicon").getAttribute("href") !== icon) byId("favicon").setAttribute("href", icon);
  }
}
