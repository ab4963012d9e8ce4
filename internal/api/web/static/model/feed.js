/** @import {Link} from "../net/link.js" */
/** @import {LogEvent, SessionInfo} from "../types.js" */
import { asApiError } from "../net/api.js";
import { coalesce } from "../net/wait.js";
import { isOutput, Stretch } from "./stretch.js";

// The log is read in steps of this many events, and in more until they make enough items to fill a screen.
const step = 1000;
const enoughItems = 30;
const mostInOneGo = 16 * step;
const mostKept = 40 * step;

/** One session, kept up to date through any number of reconnects. It reads the log from its end. */
export class Feed {
  /** @type {SessionInfo | undefined} */
  info;
  /** The end of the log, which grows. Absent until it has been read. @type {Stretch | undefined} */
  tail;
  /** An earlier part that is shown in its place. @type {Stretch | undefined} */
  excerpt;
  gone = false;

  #api;
  #changed;
  #signal;

  /** @param {Link} link @param {string} session An id or a name. @param {() => void} changed @param {AbortSignal} signal */
  constructor(link, session, changed, signal) {
    this.#api = link.api;
    this.#changed = changed;
    this.#signal = signal;
    this.session = session;
    void link.keep(async (ended, heard) => {
      try {
        await this.#follow(ended, heard);
      } catch (error) {
        if (asApiError(error).code !== "not_found") throw error;
        // It keeps looking, as a backup may bring the session back.
        Object.assign(this, { gone: true, info: undefined, tail: undefined, excerpt: undefined });
        changed();
      }
    }, signal);
  }

  get shown() {
    return this.excerpt ?? this.tail;
  }

  /** Whether the log goes on beyond what is shown. @param {-1 | 1} direction */
  hasMore(direction) {
    return direction < 0 ? Number(this.shown?.first) > 1 : Number(this.excerpt?.last) < Number(this.tail?.last);
  }

  /** Reads on from what is shown. @param {-1 | 1} direction */
  async extend(direction) {
    const stretch = this.shown;
    if (!stretch) return;
    if (direction < 0) await this.#reachBack(stretch, stretch.transcript.items.length + enoughItems, this.#signal);
    else stretch.append(await this.#read(stretch.last + 1, stretch.last + step, this.#signal));
    this.#changed();
  }

  /** Makes what is shown hold an event, without reading all that lies between it and the end. @param {number} seq */
  async seek(seq) {
    const { tail, info } = this;
    if (!tail || !info) return;
    const events = seq < tail.first ? await this.#read(Math.max(1, seq - step / 4), seq + step, this.#signal) : [];
    this.excerpt = events.length ? new Stretch(info.cwd, events) : undefined;
    this.#changed();
  }

  /** Lets go of old events, for a page that stays open on a busy session. */
  trim() {
    const { tail } = this;
    if (tail && tail.events.length > mostKept && !tail.transcript.requests.size && !tail.transcript.queued.size) tail.refold(tail.events.slice(-mostInOneGo));
  }

  /** @param {AbortSignal} signal @param {() => void} heard */
  async #follow(signal, heard) {
    const info = await this.#fetchInfo(signal);
    const behind = Number(info.lastSeq) - Number(this.tail?.last);
    if (!(behind >= 0 && behind <= mostInOneGo)) this.tail = this.excerpt = undefined;
    const tail = (this.tail ??= await this.#open(info, signal));
    this.#changed();

    // A failure here would leave the state stale for good, so it starts everything again.
    const failed = new AbortController();
    const refresh = coalesce(async () => void (await this.#fetchInfo(signal).catch((error) => failed.abort(error))));
    /** @type {AsyncGenerator<{events?: LogEvent[]}>} */
    const batches = this.#api.follow("Watch", { session: this.session, after: String(tail.last - 1), follow: true, heartbeat: true }, AbortSignal.any([signal, failed.signal]));
    // The stream begins with the last event that is here. If that differs, the store was put back from a backup.
    let expected = JSON.stringify(tail.events.at(-1));
    for await (const { events = [] } of batches) {
      heard();
      if (expected && JSON.stringify(events.shift()) !== expected) {
        this.tail = this.excerpt = undefined;
        break;
      }
      expected = "";
      tail.append(events);
      if (!events.every(isOutput)) void refresh();
      this.#changed();
    }
    this.#changed();
  }

  /** What is read holds every open request, and so all that has been said of its call since. @param {SessionInfo} info @param {AbortSignal} signal */
  async #open({ lastSeq, cwd, requests = [] }, signal) {
    const first = Math.min(Math.max(1, Number(lastSeq) - step + 1), ...requests.map(({ id }) => Number(id)));
    const tail = new Stretch(cwd, await this.#read(first, Number(lastSeq), signal));
    await this.#reachBack(tail, enoughItems, signal);
    return tail;
  }

  /** @param {Stretch} stretch @param {number} items How many it should have. @param {AbortSignal} signal */
  async #reachBack(stretch, items, signal) {
    for (let size = step; size < mostInOneGo && stretch.first > 1 && stretch.transcript.items.length < items; size *= 2) {
      const { first } = stretch;
      const earlier = await this.#read(Math.max(1, first - size), first - 1, signal);
      if (stretch.first === first) stretch.refold([...earlier, ...stretch.events]);
    }
    // A run's id is the number of its message.
    const queued = (stretch === this.excerpt ? [] : (this.info?.runs ?? [])).filter(({ status }) => status === "RUN_STATUS_QUEUED").map(({ id }) => Number(id));
    const lacking = [...queued, ...stretch.transcript.unexplained].filter((run) => run < stretch.first && !stretch.messages.has(run));
    for (const run of lacking) for (const message of await this.#read(run, run, signal)) stretch.messages.set(run, message);
    if (lacking.length) stretch.refold(stretch.events);
  }

  /** @param {number} first @param {number} last @param {AbortSignal} signal */
  async #read(first, last, signal) {
    /** @type {LogEvent[]} */
    const found = [];
    /** @type {AsyncGenerator<{events?: LogEvent[]}>} */
    const batches = this.#api.read("Watch", { session: this.session, after: String(first - 1) }, signal);
    for await (const { events = [] } of batches) {
      for (const event of events) if (found.push(event) > last - first) return found;
    }
    return found;
  }

  /** @param {AbortSignal} signal */
  async #fetchInfo(signal) {
    /** @type {{session: SessionInfo}} */
    const { session } = await this.#api.call("GetSession", { session: this.session }, signal);
    // A name may come to mean another session. An id never does.
    Object.assign(this, { session: session.id, info: session, gone: false });
    this.#changed();
    return session;
  }
}
