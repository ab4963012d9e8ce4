/** @import {Query} from "../model/arrange.js" */
/** @import {Board} from "../model/board.js" */
/** @import {Api} from "../net/api.js" */
/** @import {SearchMatch} from "../types.js" */
import { addressOf } from "../model/address.js";
import { ago } from "../model/format.js";
import { nameOf } from "../model/session.js";
import { asApiError } from "../net/api.js";
import { pause } from "../net/wait.js";
import { button, byId, el, link, setText } from "./dom.js";

const typingMs = 200;
const leadLength = 30;

/** The messages and replies that have a query's words, under the list of sessions. */
export class Search {
  #current = new AbortController();
  #list = byId("matches");
  #note = byId("matches-note");
  #api;
  #board;

  /** @param {Api} api @param {Board} board @param {AbortSignal} signal */
  constructor(api, board, signal) {
    this.#api = api;
    this.#board = board;
    signal.addEventListener("abort", () => this.#clear());
  }

  /** @param {Query} query */
  async find(query) {
    const signal = this.#clear();
    await pause(typingMs, signal);
    if (query.words.length && !signal.aborted) await this.#page(query, "", signal);
  }

  #clear() {
    this.#current.abort();
    this.#list.replaceChildren();
    this.#note.replaceChildren();
    return (this.#current = new AbortController()).signal;
  }

  /** @param {Query} query @param {string} pageToken @param {AbortSignal} signal */
  async #page(query, pageToken, signal) {
    try {
      /** @type {{matches?: SearchMatch[], nextPageToken?: string}} */
      const { matches = [], nextPageToken } = await this.#api.call("Search", { query: query.words.join(" "), labels: Object.fromEntries(query.labels), pageToken }, signal);
      const rows = matches.map((match) => this.#row(match, query.words));
      if (rows.length && !this.#list.firstChild) this.#list.append(el("li", "section", el("h3", "", "In conversations")));
      this.#list.append(...rows);
      if (pageToken) rows[0]?.querySelector("a")?.focus();
      setText(this.#note, this.#list.firstChild || nextPageToken ? "" : "No conversation has those words.");
      if (nextPageToken) this.#note.append(button("More", () => {
        this.#note.replaceChildren();
        void this.#page(query, nextPageToken, signal);
      }));
    } catch (error) {
      if (!signal.aborted) setText(this.#note, `The search failed. ${asApiError(error).message}`);
    }
  }

  /** @param {SearchMatch} match @param {string[]} words */
  #row({ session, name, item: { seq, text = "", time } }, words) {
    const pattern = new RegExp(`(${words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|")})`, "iu");
    const start = Math.max(0, text.search(pattern) - leadLength);
    const pieces = `${start ? "…" : ""}${text.slice(start)}`.split(pattern).map((piece, at) => (at % 2 ? el("mark", "", piece) : piece));
    const known = this.#board.sessions?.get(session);
    return el("li", "", link(addressOf(session, seq), el("span", "name", known ? nameOf(known) : name), el("time", "", ago(time)), el("span", "excerpt", ...pieces)));
  }
}
