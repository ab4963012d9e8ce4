/** @import {Api} from "./api.js" */
import { ApiError } from "./api.js";
import { pause } from "./wait.js";

const probeMs = 4000;
const firstRetryMs = 250;
const lastRetryMs = 4000;
// The server sends a heartbeat every 30 s.
const silenceMs = 75_000;

/**
 * Follows a stream until it fails or its signal ends it, and calls heard for each response.
 * @typedef {(signal: AbortSignal, heard: () => void) => Promise<void>} Follower
 */

/** Keeps streams going, and knows whether the server answers. It fires "back" when the server answers again. */
export class Link extends EventTarget {
  /** What is wrong with the probe, and with each stream. @type {Map<unknown, string>} */
  #troubles = new Map();
  #changed;

  /** @param {Api} api @param {() => void} changed @param {AbortSignal} signal */
  constructor(api, changed, signal) {
    super();
    this.api = api;
    this.#changed = changed;
    void this.#probe(signal);
  }

  /** Why what the page shows may be stale, if it may. */
  get trouble() {
    return this.#troubles.get(this) ?? this.#troubles.values().next().value ?? "";
  }

  /** Starts a follower again whenever it ends. @param {Follower} follow @param {AbortSignal} signal */
  async keep(follow, signal) {
    for (let retryMs = firstRetryMs; !signal.aborted; retryMs = Math.min(2 * retryMs, lastRetryMs)) {
      const attempt = new AbortController();
      const ended = AbortSignal.any([signal, attempt.signal]);
      // After a sleep or a change of network, a connection can be dead with no sign of it.
      this.addEventListener("back", () => attempt.abort(), { signal: ended });
      let silence = setTimeout(() => attempt.abort(), silenceMs);
      try {
        await follow(ended, () => {
          clearTimeout(silence);
          silence = setTimeout(() => attempt.abort(), silenceMs);
          retryMs = firstRetryMs;
          this.#note(follow, "");
        });
        this.#note(follow, "");
      } catch (error) {
        if (!ended.aborted) this.#note(follow, describe(error));
      }
      await pause(retryMs, ended);
      clearTimeout(silence);
      attempt.abort();
    }
    this.#note(follow, "");
  }

  /** A hung server closes nothing, so only a call that gets no answer shows it. @param {AbortSignal} signal */
  async #probe(signal) {
    for (await pause(probeMs, signal); !signal.aborted; await pause(this.#troubles.has(this) ? probeMs / 4 : probeMs, signal)) {
      const late = AbortSignal.timeout(probeMs);
      try {
        await this.api.call("ListSessions", { pageSize: 1 }, late);
        if (this.#troubles.has(this)) this.dispatchEvent(new Event("back"));
        this.#note(this, "");
      } catch (error) {
        this.#note(this, late.aborted ? "The server does not answer." : describe(error));
      }
    }
  }

  /** @param {unknown} source @param {string} trouble */
  #note(source, trouble) {
    if ((this.#troubles.get(source) ?? "") === trouble) return;
    if (trouble) this.#troubles.set(source, trouble);
    else this.#troubles.delete(source);
    this.#changed();
  }
}

/** @param {unknown} error */
const describe = (error) => (error instanceof ApiError ? error.message : "The server cannot be reached.");
