/** @import {Api} from "../net/api.js" */
/** @import {Image} from "../types.js" */
import { asApiError, newKey } from "../net/api.js";
import { recall, remember } from "../net/storage.js";

/**
 * A message that the server has not confirmed. Its key makes it safe to send again.
 * @typedef {{key: string, text: string, images: Image[], steer: boolean, problem: string}} Letter
 */

/** The messages on their way to one session. They are sent in order, and kept through a reload. */
export class Outbox {
  /** @type {Letter[]} */
  letters;
  #sending = false;
  #api;
  #session;
  #changed;

  /** @param {Api} api @param {string} session Its id. @param {() => void} changed */
  constructor(api, session, changed) {
    this.#api = api;
    this.#session = session;
    this.#changed = changed;
    /** @type {Letter[]} */
    const kept = JSON.parse(recall(`outbox-${session}`) || "[]");
    this.letters = kept.map((letter) => ({ ...letter, problem: letter.problem || "The page was left before an answer came." }));
  }

  /** @param {string} text @param {Image[]} images @param {boolean} steer */
  send(text, images, steer) {
    this.letters.push({ key: newKey(), text, images, steer, problem: "" });
    void this.#flush();
  }

  /** @param {Letter} letter */
  retry(letter) {
    letter.problem = "";
    void this.#flush();
  }

  /** @param {(letter: Letter) => boolean} unwanted */
  remove(unwanted) {
    if (!this.letters.some(unwanted)) return;
    this.letters = this.letters.filter((letter) => !unwanted(letter));
    this.#save();
  }

  async #flush() {
    this.#save();
    const letter = this.letters.find(({ problem }) => !problem);
    if (!letter || this.#sending) return;
    this.#sending = true;
    const content = [...(letter.text ? [{ text: letter.text }] : []), ...letter.images.map((image) => ({ image }))];
    try {
      await this.#api.call(letter.steer ? "Steer" : "Prompt", { session: this.#session, content, key: letter.key });
      this.remove((sent) => sent === letter);
    } catch (error) {
      // The log may have shown meanwhile that it arrived.
      if (this.letters.includes(letter)) {
        letter.problem = asApiError(error).message;
        for (const later of this.letters) later.problem ||= "The message before it was not sent.";
      }
    }
    this.#sending = false;
    await this.#flush();
  }

  #save() {
    remember(`outbox-${this.#session}`, this.letters.length ? JSON.stringify(this.letters) : "");
    this.#changed();
  }
}
