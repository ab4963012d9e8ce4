// The list of sessions, which is read again and again.

/** @import {Api} from "./api.js" */
/** @import {View} from "./dom.js" */
/** @import {SessionInfo} from "./types.js" */
import { asApiError } from "./api.js";
import { byId, el, keyedList, setText } from "./dom.js";
import { count, stateOf } from "./format.js";
import { pause } from "./wait.js";

const pollMs = 1500;
const shownAtMost = 200;

export class SessionList {
  /** Why the list is stale, if it is. */
  trouble = "";
  /** @type {SessionInfo[] | undefined} */
  sessions;
  /** @type {SessionInfo | undefined} */
  #open;
  #filter = byId("filter", HTMLInputElement);
  #draw = keyedList(byId("sessions"), (/** @type {SessionInfo} */ session) => session.id, (session) => this.#row(session));

  constructor() {
    this.#filter.oninput = () => this.show(this.#open);
  }

  /** @param {Api} api @param {AbortSignal} signal @param {() => void} changed */
  async poll(api, signal, changed) {
    while (!signal.aborted) {
      const start = performance.now();
      try {
        this.sessions = await readAll(api, signal);
        this.trouble = "";
      } catch (error) {
        this.trouble = signal.aborted ? "" : asApiError(error).message;
      }
      changed();
      // A long list is read less often, so that a page never keeps its server busy.
      await pause(Math.min(Math.max(pollMs, 10 * (performance.now() - start)), 30_000), signal);
    }
  }

  /** @param {SessionInfo | undefined} open The session in view, whose own feed is newer than the list. */
  show(open) {
    this.#open = open;
    const wanted = this.#filter.value.trim().toLowerCase();
    const found = (this.sessions ?? []).filter((session) => !wanted || searchText(session).includes(wanted));
    this.#draw(found.slice(0, shownAtMost).map((session) => (session.id === open?.id ? open : session)));
    let note = "";
    if (found.length > shownAtMost) note = `${count(found.length - shownAtMost)} more. Filter to find them.`;
    else if (this.sessions && !found.length) note = wanted ? "No session matches." : "No sessions yet.";
    setText(byId("sessions-note"), note);
  }

  /** @param {SessionInfo} session @returns {View<SessionInfo>} */
  #row({ id }) {
    const [name, state, agent] = [el("span", "name"), el("span", "state"), el("span", "quiet")];
    const link = el("a", "", name, agent, state);
    link.href = `#session=${encodeURIComponent(id)}`;
    return {
      node: el("li", "", link),
      update: (session) => {
        const { label, tone } = stateOf(session);
        setText(name, session.name);
        link.title = session.name;
        setText(agent, session.agent);
        setText(state, label);
        state.dataset.tone = tone;
        link.ariaCurrent = id === this.#open?.id ? "page" : null;
      },
    };
  }
}

/** @param {SessionInfo} session */
const searchText = ({ name, agent, labels = {} }) => [name, agent, ...Object.entries(labels).map((pair) => pair.join("="))].join("\n").toLowerCase();

/** @param {Api} api @param {AbortSignal} signal */
async function readAll(api, signal) {
  /** @type {SessionInfo[]} */
  const sessions = [];
  let pageToken = "";
  do {
    /** @type {{sessions?: SessionInfo[], nextPageToken?: string}} */
    const page = await api.call("ListSessions", { pageSize: 1000, pageToken }, signal);
    sessions.push(...(page.sessions ?? []));
    pageToken = page.nextPageToken ?? "";
  } while (pageToken);
  return sessions;
}
