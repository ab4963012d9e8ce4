/** @import {Api} from "./api.js" */
/** @import {Rendered, Source} from "../types.js" */
import { asApiError } from "./api.js";
import { coalesce } from "./wait.js";

const mostInCall = 50;

/** Asks the server for Markdown and diffs as data, many in one call, and one call at a time. */
export class Renderer {
  /** @type {{source: Source, resolve: (result: Rendered) => void}[]} */
  #waiting = [];
  #send;

  /** @param {Api} api */
  constructor(api) {
    this.#send = coalesce(async () => {
      while (this.#waiting.length) {
        // A diff goes alone, so that one which is too large fails alone.
        const diff = this.#waiting.findIndex(({ source }) => source.markdown === undefined);
        const batch = this.#waiting.splice(0, Math.min(diff < 0 ? mostInCall : diff || 1, mostInCall));
        const results = await api.render(batch.map(({ source }) => source)).catch((error) => batch.map(() => ({ problem: asApiError(error).message })));
        batch.forEach(({ resolve }, at) => resolve(results[at]));
      }
    });
  }

  /** It never fails: the result then has a problem. @param {Source} source @returns {Promise<Rendered>} */
  render(source) {
    return new Promise((resolve) => {
      if (this.#waiting.push({ source, resolve }) === 1) queueMicrotask(this.#send);
    });
  }
}
