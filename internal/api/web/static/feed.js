/** @import {Api} from "./api.js" */
/** @import {LogEvent, SessionInfo} from "./types.js" */
import { asApiError } from "./api.js";
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";
import { coalesce, pause } from "./wait.js";

const firstRetryMs = 250;
const lastRetryMs = 4000;

/** One session, kept up to date: each event is folded once and in order, through any number of reconnects. */
export class Feed {
  transcript = new Transcript();
  timeline = new Timeline();
  /** @type {SessionInfo | undefined} */
  info;
  /** The last event that was folded. */
  seq = 0;
  /** Whether the events from before the page came have all been folded. */
  loaded = false;
  /** Why the feed is behind, if it is. */
  trouble = "";
  gone = false;

  #api;
  #changed;
  #closed = new AbortController();
  #connection = new AbortController();

  /** @param {Api} api @param {string} session An id or a name. @param {() => void} changed */
  constructor(api, session, changed) {
    this.#api = api;
    this.session = session;
    this.#changed = changed;
    // A browser has six connections to a server for all its tabs, so a hidden tab must not hold one.
    document.addEventListener("visibilitychange", () => document.hidden && this.#connection.abort(), { signal: this.#closed.signal });
    void this.#run();
  }

  close() {
    this.#closed.abort();
    this.#connection.abort();
  }

  async #run() {
    for (let retryMs = firstRetryMs; !this.#closed.signal.aborted && !this.gone; retryMs = Math.min(2 * retryMs, lastRetryMs)) {
      const [before, connection] = [this.seq, (this.#connection = new AbortController())];
      try {
        await this.#follow(connection.signal);
      } catch (error) {
        const { code, message } = asApiError(error);
        this.gone = code === "not_found";
        if (!connection.signal.aborted) this.trouble = message;
        this.#changed();
      }
      connection.abort();
      if (this.seq > before) retryMs = firstRetryMs;
      await pause(retryMs, this.#closed.signal);
    }
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    const stored = await this.#fetchInfo(signal);
    if (stored < this.seq) {
      // The store was put back from a backup, and what is on the page is no longer its log.
      Object.assign(this, { transcript: new Transcript(), timeline: new Timeline(), seq: 0, loaded: false });
    }
    this.trouble = "";
    const refresh = coalesce(async () => {
      // A failure here would leave the state stale for good, so it starts everything again.
      await this.#fetchInfo(signal).catch(() => signal.aborted || this.#connection.abort());
    });
    /** @type {AsyncGenerator<{events?: LogEvent[]}>} */
    const batches = this.#api.stream("Watch", { session: this.session, after: String(this.seq), follow: true, heartbeat: true }, signal);
    this.#changed();
    for await (const { events = [] } of batches) {
      for (const event of events) this.#fold(event);
      this.loaded ||= this.seq >= stored;
      if (this.seq > stored && events.some(changesInfo)) void refresh();
      this.#changed();
    }
  }

  /** @param {LogEvent} event */
  #fold(event) {
    if (Number(event.seq) !== this.seq + 1) throw new Error(`event ${event.seq} came after ${this.seq}`);
    this.seq++;
    this.transcript.apply(event);
    if (changesInfo(event)) this.timeline.apply(event);
  }

  /** @param {AbortSignal} signal */
  async #fetchInfo(signal) {
    /** @type {{session: SessionInfo}} */
    const { session } = await this.#api.call("GetSession", { session: this.session }, signal);
    // A name may come to mean another session. An id never does.
    this.session = session.id;
    this.info = session;
    this.#changed();
    return Number(session.lastSeq);
  }
}

/** @param {LogEvent} event */
const changesInfo = (event) => !(event.agentMessage || event.agentThought || event.toolCall || event.toolCallUpdate || event.otherUpdate);
