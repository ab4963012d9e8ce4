/** @import {Row} from "../model/arrange.js" */
/** @import {Board} from "../model/board.js" */
/** @import {Group} from "../model/session.js" */
/** @import {Api} from "../net/api.js" */
/** @import {View} from "./dom.js" */
import { addressOf } from "../model/address.js";
import { arrange, parseQuery } from "../model/arrange.js";
import { ago, count, dotted } from "../model/format.js";
import { folderOf, groups, nameOf, stateOf, titleOf } from "../model/session.js";
import { button, byId, el, keyedList, link, setText } from "./dom.js";
import { arrowKeys } from "./keys.js";
import { Search } from "./search.js";

// More rows are put in the page as the reader nears their end.
const rowsAtOnce = 100;
const deepest = 3;

/** The sessions, with those that need a person first. */
export class SessionList {
  /** @type {Group | undefined} */
  #only;
  #limit = rowsAtOnce;
  #arranged = arrange([], parseQuery(""), undefined);
  #arrangedFor = "";
  #open = "";
  #board;
  #filter = byId("filter", HTMLInputElement);
  #chips;
  #draw = keyedList(byId("sessions"), (/** @type {Row | Group} */ entry) => (typeof entry === "string" ? entry : entry.session.id),
    (entry) => (typeof entry === "string" ? { node: el("li", "section", el("h3", "", groups.find(({ group }) => group === entry)?.heading ?? "")) } : this.#row(entry)));

  /** @param {Api} api @param {Board} board @param {() => void} changed @param {AbortSignal} signal */
  constructor(api, board, changed, signal) {
    this.#board = board;
    const [found, search] = [byId("found"), new Search(api, board, signal)];
    const refilter = () => {
      [this.#limit, found.scrollTop] = [rowsAtOnce, 0];
      this.show(this.#open);
    };
    this.#chips = groups.map(({ group, label, tone }) => {
      const node = button("", () => {
        this.#only = this.#only === group ? undefined : group;
        refilter();
      }, "repeats");
      node.dataset.tone = tone;
      const number = el("span", "number");
      node.append(number, " ", el("span", "", label));
      return { group, node, number };
    });
    byId("states").replaceChildren(...this.#chips.map(({ node }) => node));
    this.#filter.oninput = () => {
      refilter();
      void search.find(parseQuery(this.#filter.value));
    };
    this.#filter.onkeydown = ({ key, isComposing }) => key === "Enter" && !isComposing ? found.querySelector("a")?.click() : undefined;
    found.onscroll = () => {
      if (found.scrollHeight - found.scrollTop > 3 * found.clientHeight || this.#limit >= this.#arranged.rows.length) return;
      this.#limit += rowsAtOnce;
      changed();
    };
    arrowKeys(/** @type {HTMLElement} */ (found.parentElement), "#filter, #found :is(a, button)", signal);
    signal.addEventListener("abort", () => this.#draw([]));
  }

  /** @param {string} [open] The id of the session in view. */
  show(open = "") {
    this.#open = open;
    const { sessions, version } = this.#board;
    const wanted = `${version} ${this.#only} ${this.#filter.value}`;
    if (wanted !== this.#arrangedFor) [this.#arrangedFor, this.#arranged] = [wanted, arrange(sessions?.values() ?? [], parseQuery(this.#filter.value), this.#only)];
    const { rows, counts } = this.#arranged;
    for (const { group, node, number } of this.#chips) {
      setText(number, count(counts[group]));
      node.ariaPressed = String(group === this.#only);
      node.classList.toggle("none", !counts[group]);
    }
    this.#draw(rows.slice(0, this.#limit).flatMap((row, at) => (row.section === rows[at - 1]?.section ? [row] : [row.section, row])));

    // The list is one stop for Tab, and the arrow keys move within it.
    const links = [...byId("sessions").querySelectorAll("a")];
    const stop = links.find((link) => link.ariaCurrent) ?? links[0];
    for (const link of links) link.tabIndex = link === stop ? 0 : -1;
    setText(byId("sessions-note"), !sessions ? "Loading…" : rows.length ? "" : sessions.size ? "No session matches." : "No sessions yet.");
  }

  /** @param {Row} row @returns {View<Row | Group>} */
  #row({ session: { id } }) {
    const [name, age, state, about] = [el("span", "name"), el("time"), el("span", "state"), el("span", "about")];
    const node = link(addressOf(id), name, age, el("span", "line", state, about));
    const item = el("li", "", node);
    return {
      node: item,
      update: (row) => {
        const { session, depth } = /** @type {Row} */ (row);
        const { label, tone, group } = stateOf(session);
        setText(name, nameOf(session));
        setText(age, ago(session.updateTime));
        setText(state, label);
        setText(about, dotted(session.agent, titleOf(session) || folderOf(session).split("/").at(-1)));
        Object.assign(node, { title: dotted(nameOf(session), titleOf(session)), ariaCurrent: id === this.#open ? "page" : null });
        node.classList.toggle("unread", this.#board.unread.has(id) && group !== "working");
        state.dataset.tone = tone;
        item.dataset.depth = String(Math.min(depth, deepest));
      },
    };
  }
}
