/** @import {Letter} from "../model/outbox.js" */
/** @import {Item} from "../model/transcript.js" */
/** @import {View} from "./dom.js" */
/** @import {Scene} from "./session.js" */
import { counted } from "../model/format.js";
import { button, byId, el, keyedList, setText } from "./dom.js";

/** Every message that the transcript does not have yet: those whose runs have not started, and those that are not stored. */
export class Queue {
  #scene;
  #edit;
  #draw = keyedList(byId("queue"), (/** @type {Item | Letter} */ { key }) => key, (entry) => ("run" in entry ? this.#queued(entry) : this.#unsent(entry)));

  /** @param {Scene} scene @param {(letter: Letter) => void} edit */
  constructor(scene, edit) {
    this.#scene = scene;
    this.#edit = edit;
  }

  show() {
    const transcript = this.#scene.feed.tail?.transcript;
    this.#scene.outbox.remove(({ key }) => Boolean(transcript?.keys.has(key)));
    this.#draw([...(transcript?.queued.values() ?? []), ...this.#scene.outbox.letters]);
  }

  /** @param {Item} item */
  #queued(item) {
    return { node: el("li", "", el("span", "label", "Queued"), gist(item), button("Cancel", () => void this.#scene.act("Stop", { run: item.run }), "plain")) };
  }

  /** @param {Letter} letter @returns {View<Item | Letter>} */
  #unsent(letter) {
    const [label, problem] = [el("span", "label"), el("p", "error")];
    problem.role = "alert";
    const buttons = [
      button("Retry", () => {
        byId("message").focus();
        this.#scene.outbox.retry(letter);
      }, "plain"),
      button("Edit", () => {
        this.#scene.outbox.remove((other) => other === letter);
        this.#edit(letter);
      }, "plain"),
    ];
    const node = el("li", "unsent", label, gist(letter), ...buttons, problem);
    return {
      node,
      update() {
        setText(label, letter.problem ? "Not sent" : "Sending");
        setText(problem, letter.problem);
        node.dataset.tone = letter.problem ? "bad" : "";
        for (const button of buttons) button.hidden = !letter.problem;
      },
    };
  }
}

/** @param {Item | Letter} message */
const gist = ({ text, images = [] }) => el("span", "title", text.slice(0, 300) || counted(images.length, "image"));
