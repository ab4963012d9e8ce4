// The fold from events to what was said and done. It knows nothing of the page.

/** @import {AgentMessage, LogEvent, Request, ToolCall} from "./types.js" */
/** @import {Tone} from "./format.js" */
import { finished, merge, stepLines, summary } from "./calls.js";
import { clip, contentText, unmasked, when, words } from "./format.js";

// A reply is kept in parts of at most this length, so that a pane can show only its end.
const partLength = 8000;

/**
 * @typedef {object} Item
 * @property {"user" | "agent" | "thought" | "tool" | "plan" | "notice" | "boundary"} kind
 * @property {string} text
 * @property {Tone} [tone]
 * @property {boolean} [continued] Whether it goes on from the item before.
 * @property {ToolCall} [call]
 * @property {string} [messageId]
 * @property {number} [seq] The event that put it in the list.
 * @property {boolean} [rewound] Whether a rewind has taken it back.
 */

export class Transcript {
  /** @type {Item[]} */
  items = [];
  /** Messages by run, until it starts: in the log they lie in the middle of an earlier reply. @type {Map<string, Item>} */
  queued = new Map();
  /** @type {Map<string, Item>} */
  calls = new Map();
  /** The open permission requests. @type {Map<string, Request>} */
  #asked = new Map();
  /** The calls that the live agent has not ended. @type {Set<Item>} */
  #open = new Set();
  /** The message that more text may go on with. @type {Item | undefined} */
  #speaking;
  /** The plan of this attempt, which is changed where it stands. @type {Item | undefined} */
  #plan;
  #attemptStart = 0;

  /** @param {LogEvent} event */
  apply(event) {
    const known = this.items.length;
    this.#take(event);
    for (const item of this.items.slice(known)) item.seq = Number(event.seq);
  }

  /** @param {LogEvent} event */
  #take(event) {
    const run = event.run ?? "";
    if (event.permissionRequested || event.promptSent || event.attemptEnded) this.#speaking = undefined;
    if (event.agentMessage) this.#say("agent", event.agentMessage);
    else if (event.agentThought) this.#say("thought", event.agentThought);
    else if (event.toolCall) this.#call(event.toolCall, undefined);
    else if (event.toolCallUpdate) this.#call(event.toolCallUpdate, this.calls.get(event.toolCallUpdate.id ?? ""));
    else if (event.userMessage) {
      const { text = "", content, steer, origin } = event.userMessage;
      /** @type {Item} */
      const item = { kind: origin ? "notice" : "user", text: clip(content?.map((block) => contentText(block)).join("\n") ?? text) };
      if (steer) this.items.push(item);
      else this.queued.set(run, item);
    } else if (event.runStarted) this.#dequeue(run);
    else if (event.attemptStarted) [this.#attemptStart, this.#plan] = [this.items.length, undefined];
    else if (event.attemptEnded) this.#endAttempt(event.attemptEnded);
    else if (event.executionStopped || event.executionFailed || event.executionStarted) this.#endCalls(this.#open);
    else if (event.otherUpdate) this.#other(event.otherUpdate);
    else if (event.permissionRequested) this.#asked.set(event.permissionRequested.id, event.permissionRequested);
    else if (event.permissionResolved) this.#resolve(event.permissionResolved);
    else if (event.runEnded) this.#endRun(run, event.runEnded);
    else if (event.rewound) this.#rewind(event.rewound.rewind);
    else this.#note(event);
  }

  /** @param {NonNullable<LogEvent["rewound"]>["rewind"]} rewind */
  #rewind({ run, firstSeq }) {
    for (const item of this.items) item.rewound ||= Number(item.seq) >= Number(firstSeq);
    this.#add("boundary", `Rewound to just before run ${run}. No agent sees what is struck out.`);
  }

  /**
   * Gives a request's call, with what its other updates say, whichever came first.
   * @param {Request} request
   */
  callOf({ toolCall = {} }) {
    return merge(this.calls.get(toolCall.id ?? "")?.call ?? {}, toolCall);
  }

  /** Of the runtime's own answers, only a denial is worth a line. @param {NonNullable<LogEvent["permissionResolved"]>} answer */
  #resolve({ id, outcome, rule }) {
    const [request, denied] = [this.#asked.get(id), words(outcome) === "denied"];
    this.#asked.delete(id);
    if (!request || (request.automatic && !denied)) return;
    const by = rule ? ` by the rule "${rule}"` : request.automatic ? " by the session's policy" : "";
    this.#add("notice", unmasked(`Permission ${words(outcome)}${by}: ${summary(this.callOf(request))}`), denied ? "warn" : undefined);
  }

  /** @param {NonNullable<LogEvent["otherUpdate"]>} update */
  #other({ plan, notice }) {
    if (notice?.text) this.#add("notice", notice.text, notice.severity === "error" ? "bad" : notice.severity === "warning" ? "warn" : undefined);
    else if (plan && this.#plan) this.#plan.text = clip(stepLines(plan.steps) || "The plan is empty.");
    else if (plan?.steps) this.items.push((this.#plan = { kind: "plan", text: clip(stepLines(plan.steps)) }));
  }

  /** @param {LogEvent} event */
  #note({ questionAsked: asked, questionAnswered: answer, runStalled, checkEnded, runWaiting, contextReset, agentSwitched, transferRecorded }) {
    if (asked) {
      this.#add("notice", `The agent asks: ${asked.text ?? ""}`);
    } else if (answer) {
      const values = Object.entries(answer.values ?? {}).map(([name, value]) => `\n${name}: ${String(value)}`);
      this.#add("notice", `Question ${words(answer.outcome)}${values.join("")}`);
    } else if (runStalled) {
      this.#add("notice", `The agent has been silent for ${Math.round(parseFloat(runStalled.silence ?? "0"))} s. The run goes on until it is stopped.`, "warn");
    } else if (checkEnded) {
      const { passed, timedOut, check = "" } = checkEnded;
      this.#add("notice", unmasked(`Check ${passed ? "passed" : timedOut ? "timed out" : "failed"}: ${check}`), passed ? undefined : "warn");
    } else if (runWaiting) {
      const { until, cause } = runWaiting;
      if (until) this.#add("notice", `The run waits until ${when(until)}: ${cause?.message ?? "usage limit"}`, "warn");
      else this.#add("notice", "The run waits for the sessions that it has delegated to.");
    } else if (contextReset) this.#add("boundary", "Context reset");
    else if (agentSwitched) this.#add("boundary", `Switched to ${agentSwitched.agent}`);
    else if (transferRecorded) this.#add("boundary", `Conversation carried over: ${words(transferRecorded.reason)}`);
  }

  /** @param {Item["kind"]} kind @param {string} text @param {Tone} [tone] */
  #add(kind, text, tone) {
    this.items.push({ kind, text: clip(text), tone });
  }

  /** @param {"agent" | "thought"} kind @param {AgentMessage} piece */
  #say(kind, piece) {
    let item = this.items.at(-1);
    const { messageId } = piece;
    if (item?.kind !== kind || item !== this.#speaking || (messageId && item.messageId && messageId !== item.messageId)) {
      this.items.push((item = { kind, text: "" }));
    }
    const id = messageId ?? item.messageId;
    let text = item.text + (piece.text ?? contentText(piece.content));
    while (text.length > partLength) {
      const cut = cutPoint(text);
      item.text = text.slice(0, cut);
      text = text.slice(cut);
      this.items.push((item = { kind, text: "", continued: true }));
    }
    this.#speaking = Object.assign(item, { text, messageId: id });
  }

  /** @param {ToolCall} change @param {Item | undefined} item */
  #call(change, item) {
    if (!item) {
      this.items.push((item = { kind: "tool", text: "" }));
      this.calls.set(change.id ?? "", item);
    }
    item.call = merge(item.call ?? {}, change);
    item.text = summary(item.call);
    if (finished(item.call)) this.#open.delete(item);
    else if (item.call.status !== "unfinished") this.#open.add(item);
  }

  /** @param {string} run */
  #dequeue(run) {
    const item = this.queued.get(run);
    if (item) this.items.push(item);
    this.queued.delete(run);
  }

  /**
   * A call may outlast a turn that ends well, as a job in the background does. Refused says that the agent's text was an error.
   * @param {NonNullable<LogEvent["attemptEnded"]>} ended
   */
  #endAttempt({ cause, refused }) {
    const items = this.items.slice(this.#attemptStart);
    for (const item of items) if (refused && item.kind === "agent") item.tone = "bad";
    if (cause) this.#endCalls(items);
    this.#attemptStart = this.items.length;
  }

  /** @param {Iterable<Item>} items */
  #endCalls(items) {
    for (const item of items) if (this.#open.delete(item)) item.call = { ...item.call, status: "unfinished" };
  }

  /** @param {string} run @param {NonNullable<LogEvent["runEnded"]>} ended */
  #endRun(run, { status, cause, stopReason, files }) {
    this.#dequeue(run);
    const changes = (files?.changes ?? []).map(({ kind, path }) => unmasked(`${kind} ${path}`));
    if (files?.omitted) changes.push(`and ${files.omitted} more`);
    if (changes.length) this.#add("notice", changes.join("\n"));
    const outcome = words(status);
    if (cause) this.#add("notice", `Run ${outcome}: ${cause.message ?? words(cause.code)}`, outcome === "failed" ? "bad" : "warn");
    else if (stopReason && stopReason !== "end_turn") this.#add("notice", `The agent ended the turn early: ${stopReason}`, "warn");
  }
}

/**
 * Cuts after a line if it can, where the cut does not show, and never inside a character.
 * @param {string} text
 */
function cutPoint(text) {
  const head = text.slice(0, partLength);
  return head.lastIndexOf("\n") + 1 || head.lastIndexOf(" ") + 1 || head.replace(/[\ud800-\udbff]$/, "").length;
}
