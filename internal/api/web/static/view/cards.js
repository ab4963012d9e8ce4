/** @import {ChildRequest, Question, Request, ToolCall} from "../types.js" */
/** @import {View} from "./dom.js" */
/** @import {Scene} from "./session.js" */
import { addressOf } from "../model/address.js";
import { byId, el, iconButton, keyedList, link, setText } from "./dom.js";
import { questionView } from "./question.js";
import { requestView } from "./request.js";

/** @typedef {{id: string, child?: ChildRequest, request?: Request & {toolCall: ToolCall}, question?: Question}} Open */

/**
 * What a card has: a heading, a body that scrolls, and buttons that stay in view.
 * @typedef {{node: HTMLElement, heading: HTMLElement, update?: (open: Open) => void}} Card
 */

/** The open requests and questions. One shows at a time, so that its buttons are always in view. */
export class Cards {
  /** @type {Open[]} */
  #open = [];
  #chosen = "";
  #scene;
  #stranded;
  #draw = keyedList(byId("cards"), (/** @type {Open} */ { id }) => id, (open) => this.#view(open));

  /** @param {Scene} scene @param {(text: string) => void} stranded Takes the words that were being typed for a question that has gone. */
  constructor(scene, stranded) {
    this.#scene = scene;
    this.#stranded = stranded;
  }

  show() {
    const { info: { requests = [], questions = [] }, feed: { tail } } = this.#scene;
    // The log has the latest of a request's call, and knows first when it has been answered.
    const asked = requests.flatMap(({ id }) => tail?.transcript.requests.get(id) ?? []).filter(({ automatic }) => !automatic);
    this.#open = [
      ...asked.map((request) => ({ id: request.id, child: request.child, request })),
      ...questions.filter(({ automatic }) => tail && !automatic).map((question) => ({ id: question.id, child: question.child, question })),
    ].sort((a, b) => Number(a.id) - Number(b.id));
    if (!this.#open.some(({ id }) => id === this.#chosen)) this.#chosen = this.#open[0]?.id ?? "";
    const typing = byId("cards").querySelector("input:not([type]):focus");
    this.#draw(this.#open);
    if (typing instanceof HTMLInputElement && !typing.isConnected) this.#stranded(typing.value);
  }

  /** @param {Open} first @returns {View<Open>} */
  #view({ id, child, request, question }) {
    const { node, heading, update } = request ? requestView(request, this.#scene) : questionView(/** @type {Question} */ (question), this.#scene);
    const place = el("span");
    const pager = el("span", "pager", place, iconButton("right", "Next request", () => this.#turn()));
    node.prepend(el("header", "", heading, ...(child ? [link(addressOf(child.session), `for ${child.name ?? "a child"}`)] : []), pager));
    node.hidden = true;
    return {
      node,
      update: (open) => {
        setText(place, `${this.#open.indexOf(open) + 1} of ${this.#open.length}`);
        pager.hidden = this.#open.length < 2;
        update?.(open);
        node.hidden = id !== this.#chosen;
      },
    };
  }

  #turn() {
    this.#chosen = this.#open[(this.#open.findIndex(({ id }) => id === this.#chosen) + 1) % this.#open.length].id;
    this.show();
    byId("cards").querySelector(".card:not([hidden]) .pager")?.querySelector("button")?.focus();
  }
}
