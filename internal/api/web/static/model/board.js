/** @import {Link} from "../net/link.js" */
/** @import {SessionChange, SessionInfo} from "../types.js" */
import { stateOf } from "./session.js";

/** All sessions, kept up to date by the feed. */
export class Board {
  /** By id. Absent until the feed has given them all. @type {Map<string, SessionInfo> | undefined} */
  sessions;
  /** It rises with each change. */
  version = 0;
  /** The sessions whose turn has ended since the user last looked at them. @type {Set<string>} */
  unread = new Set();

  /** @param {Link} link @param {() => void} changed @param {AbortSignal} signal */
  constructor(link, changed, signal) {
    // It never resumes from a cursor, which a store that was put back from a backup might take for its own.
    void link.keep(async (ended, heard) => {
      // A browser holds back its next WebSocket after each one that fails.
      await link.api.call("GetServer", {}, ended);
      /** @type {Map<string, SessionInfo>} */
      const sessions = new Map();
      /** @type {AsyncGenerator<{changes?: SessionChange[], cursor?: string}>} */
      const responses = link.api.follow("WatchSessions", {}, ended);
      for await (const { changes = [], cursor } of responses) {
        heard();
        for (const change of changes) this.#apply(sessions, change);
        if (!cursor) continue;
        this.sessions = sessions;
        this.version++;
        changed();
      }
    }, signal);
  }

  /** How many sessions ask, or have something unread. A child's request is its parent's too, and counts once. */
  get calling() {
    let calling = 0;
    for (const session of this.sessions?.values() ?? []) {
      const parent = this.sessions?.get(session.parent?.id ?? "");
      if (this.unread.has(session.id) || (asks(session) && !(parent && asks(parent)))) calling++;
    }
    return calling;
  }

  /** @param {Map<string, SessionInfo>} sessions @param {SessionChange} change */
  #apply(sessions, { kind, session }) {
    if (kind === "CHANGE_KIND_DELETED" || kind === "CHANGE_KIND_LEFT") {
      sessions.delete(session.id);
      this.unread.delete(session.id);
      return;
    }
    const before = this.sessions?.get(session.id);
    if (before && !session.parent && Number(session.lastRun ?? 0) > Number(before.lastRun ?? 0)) this.unread.add(session.id);
    sessions.set(session.id, session);
  }
}

/** @param {SessionInfo} session */
const asks = (session) => stateOf(session).group === "asking";
