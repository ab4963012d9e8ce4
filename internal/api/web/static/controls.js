// All that the user can do to a session.

/** @import {Api} from "./api.js" */
/** @import {Feed} from "./feed.js" */
/** @import {Item} from "./transcript.js" */
/** @import {Question, Request} from "./types.js" */
import { asApiError } from "./api.js";
import { describe, summary } from "./calls.js";
import { button, byId, el, keyedList, setText } from "./dom.js";
import { stateOf, unmasked } from "./format.js";
import { questionView } from "./question.js";

export class Controls {
  /** @type {Api | undefined} */
  #api;
  /** @type {Feed | undefined} */
  #feed;
  /** Unsent text by session. Its key makes it safe to send again after a lost answer. @type {Map<string, {text: string, key: string}>} */
  #drafts = new Map();
  #message = byId("message", HTMLTextAreaElement);
  #drawRequests = keyedList(byId("requests"), (/** @type {Request} */ request) => request.id, (request) => this.#requestView(request));
  #drawQuestions = keyedList(byId("questions"), (/** @type {Question} */ question) => question.id, (question) => {
    const session = this.#feed?.session;
    return questionView(question, async (answer) => this.#api?.call("Answer", { session, question: question.id, ...answer }));
  });
  #drawQueue = keyedList(byId("queue"), (/** @type {[string, Item]} */ [run]) => run, ([run, { text }]) => ({
    node: el("li", "", el("span", "quiet", "Queued"), el("span", "title", text), button("Cancel", () => void this.#act("Stop", { run }))),
  }));

  /** @param {() => void} sent */
  constructor(sent) {
    const [composer, confirm] = [byId("composer", HTMLFormElement), byId("confirm", HTMLDialogElement)];
    composer.onsubmit = (event) => {
      event.preventDefault();
      void this.#send().then(sent);
    };
    this.#message.oninput = () => this.#drafts.set(this.#feed?.session ?? "", { text: this.#message.value, key: newKey() });
    this.#message.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      composer.requestSubmit();
    };
    // The run is named, so that a late click cannot stop the one after it.
    byId("stop").onclick = () => void this.#act("Stop", { run: this.#feed?.info?.runs?.[0]?.id }, true);
    byId("reset").onclick = () => {
      confirm.returnValue = "";
      confirm.showModal();
    };
    confirm.onclose = () => confirm.returnValue && this.#act("Reset", {});
  }

  /** @param {Api | undefined} api @param {Feed | undefined} feed */
  attach(api, feed) {
    [this.#api, this.#feed] = [api, feed];
    this.#message.value = this.#drafts.get(feed?.session ?? "")?.text ?? "";
    byId("confirm", HTMLDialogElement).close("");
    byId("problem").textContent = "";
    // Requests and runs are numbered within their session.
    this.#drawRequests([]);
    this.#drawQuestions([]);
    this.#drawQueue([]);
  }

  show() {
    const { info, loaded, seq = 0, transcript } = this.#feed ?? {};
    if (!info || !transcript) return;
    const { working } = stateOf(info);
    byId("stop").hidden = !working;
    byId("reset", HTMLButtonElement).disabled = working;
    // A request waits for the events before it, which may hold the command that it is about.
    this.#drawRequests(loaded ? (info.requests ?? []).filter(({ automatic, id }) => !automatic && Number(id) <= seq) : []);
    this.#drawQuestions(loaded ? (info.questions ?? []).filter(({ automatic }) => !automatic) : []);
    const first = info.runs?.[0]?.id;
    this.#drawQueue(loaded && first ? [...transcript.queued].filter(([run]) => run !== first) : []);
  }

  async #send() {
    const session = this.#feed?.session ?? "";
    const draft = this.#drafts.get(session);
    if (!draft?.text.trim()) return;
    const answer = await this.#act("Prompt", { content: [{ text: draft.text.toWellFormed() }], key: draft.key });
    if (!answer || this.#drafts.get(session) !== draft) return;
    this.#drafts.delete(session);
    if (this.#feed?.session === session) this.#message.value = "";
  }

  /**
   * Makes a call on the session, and shows its error.
   * @param {string} method @param {object} request
   * @param {boolean} [leaving] says that the button is about to go, so the focus needs another place.
   */
  async #act(method, request, leaving) {
    const feed = this.#feed;
    byId("problem").textContent = "";
    if (leaving) byId("transcript").focus();
    try {
      return await this.#api?.call(method, { session: feed?.session, ...request });
    } catch (error) {
      if (feed !== this.#feed) return undefined;
      byId("problem").textContent = asApiError(error).message;
      // On a narrow screen the details may be covering it.
      byId("toggle").ariaPressed = "false";
      return undefined;
    }
  }

  /** @param {Request} request */
  #requestView(request) {
    const { id, toolCall = {}, options = [] } = request;
    // The second half of a double click may land on the next request, which nobody has read.
    const answer = (/** @type {object} */ choice) => (/** @type {MouseEvent} */ click) => {
      if (click.detail < 2) void this.#act("Permit", { request: id, ...choice }, true);
    };
    // An agent words its own options, and could call one that allows "Deny".
    const buttons = answers.flatMap(({ kind, label }) => {
      const alike = options.filter((option) => option.kind === kind);
      return alike.map(({ id: optionId, name = "" }) => {
        const node = button(alike.length > 1 ? `${label}: ${unmasked(name)}` : label, answer({ optionId }), kind === "allow_once" ? "primary" : "");
        node.title = name;
        return node;
      });
    });
    if (!options.some((option) => option.kind === "reject_once")) {
      buttons.push(button("Deny", answer({ allow: false })));
    }
    for (const { id: optionId, name = "", kind } of options) {
      if (!answers.some((known) => known.kind === kind)) buttons.push(button(`Choose: ${unmasked(name || (optionId ?? ""))}`, answer({ optionId })));
    }
    const [heading, title, detail] = [el("h3"), el("p", "title"), el("pre")];
    /** @type {Item["call"] | null} */
    let known = null;
    // The call may come after its request.
    const update = () => {
      const transcript = this.#feed?.transcript;
      const latest = transcript?.calls.get(toolCall.id ?? "")?.call;
      if (!transcript || latest === known) return;
      known = latest;
      const call = transcript.callOf(request);
      setText(heading, `The agent asks for permission${call.kind ? `: ${unmasked(call.kind)}` : ""}`);
      // With nothing else to go by, the title is shown whole.
      const text = describe(call);
      setText(title, unmasked(text ? summary(call) : (call.title ?? summary(call))));
      setText(detail, text);
      detail.hidden = !text;
    };
    return { node: el("section", "request", heading, title, detail, el("p", "actions", ...buttons)), update };
  }
}

const answers = [
  { kind: "allow_once", label: "Allow" },
  { kind: "allow_always", label: "Always allow" },
  { kind: "reject_once", label: "Deny" },
  { kind: "reject_always", label: "Always deny" },
];

// crypto.randomUUID is missing where the page is served without TLS.
const newKey = () => `web-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;
