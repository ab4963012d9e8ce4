// The fold from events to what was said and done. It knows nothing of the page, and may begin anywhere in a log.

/** @import {AgentMessage, FileChanges, Image, LogEvent, PlanStep, QuestionField, Request, Spend, ToolCall} from "../types.js" */
/** @import {Tone} from "./format.js" */
import { finished, merge, summary } from "./calls.js";
import { clip, contentText, unmasked, words } from "./format.js";
import { entryFor } from "./notices.js";
import { inParts } from "./parts.js";

/**
 * @typedef {object} Entry
 * @property {"user" | "agent" | "thought" | "tool" | "plan" | "notice" | "check" | "boundary" | "turn"} kind
 * @property {string} text
 * @property {Tone} [tone]
 * @property {string} [detail] What a notice or a check opens to.
 * @property {string} [session] The id of a session that it is about.
 * @property {string} [label] What sets a user's message apart, such as that it was cancelled.
 * @property {boolean} [continued] Whether it goes on from the part before.
 * @property {Image[]} [images]
 * @property {ToolCall} [call]
 * @property {PlanStep[]} [steps]
 * @property {{ms: number, spend?: Spend, files?: FileChanges}} [turn]
 * @property {string} [messageId]
 */

/**
 * An entry in its place. Its key is the same whenever the log is folded, and seq is the event that it shows.
 * @typedef {Entry & {key: string, seq: number, run: number, time: string}} Item
 */

export class Transcript {
  /** @type {Item[]} */
  items = [];
  /** Messages by run, until it starts: in the log they lie in the middle of an earlier reply. @type {Map<number, Item>} */
  queued = new Map();
  /** The runs whose message lies before the events that were folded. @type {Set<number>} */
  unexplained = new Set();
  /** The open permission requests, each with all that has been said of its call. @type {Map<string, Request & {toolCall: ToolCall}>} */
  requests = new Map();
  /** The keys of the messages that were stored. @type {Set<string>} */
  keys = new Set();
  /** The newest plan. @type {PlanStep[]} */
  steps = [];

  /** @type {Map<string, Item>} */
  #calls = new Map();
  /** The fields of each question, by its id. @type {Map<string | undefined, QuestionField[] | undefined>} */
  #fields = new Map();
  /** The calls that the live agent has not ended. @type {Set<Item>} */
  #open = new Set();
  /** The message that more text may go on with. @type {Item | undefined} */
  #speaking;
  /** The plan of this attempt, which is changed where it stands. @type {Item | undefined} */
  #plan;
  /** The run in progress, and the cancelled messages that wait for its end. @type {{id: number, since: number, cancelled: Item[]} | undefined} */
  #running;
  #attemptStart = 0;
  /** @type {LogEvent} */
  #event = { seq: "0", time: "" };
  #made = 0;
  #folder;

  /** @param {string} folder The session's working folder. */
  constructor(folder) {
    this.#folder = folder;
  }

  /** @param {LogEvent} event */
  apply(event) {
    [this.#event, this.#made] = [event, 0];
    const run = Number(event.run ?? 0);
    if (event.runStarted || (event.attempt && !this.#running)) this.#running = { id: run, since: event.runStarted ? Date.parse(event.time) : NaN, cancelled: [] };
    if (endsMessage(event)) this.#speaking = undefined;
    const key = event.userMessage?.key ?? event.commandDone?.key;
    if (key) this.keys.add(key);
    if (event.questionAsked) this.#fields.set(event.questionAsked.id, event.questionAsked.fields);

    const entry = entryFor(event, this.#fields.get(event.questionAnswered?.id));
    if (entry) this.#add(entry);
    else if (event.agentMessage) this.#say("agent", event.agentMessage);
    else if (event.agentThought) this.#say("thought", event.agentThought);
    else if (event.toolCall) this.#call(event.toolCall, undefined);
    else if (event.toolCallUpdate) this.#call(event.toolCallUpdate, this.#calls.get(event.toolCallUpdate.id ?? ""));
    else if (event.otherUpdate?.plan) this.#replan(event.otherUpdate.plan.steps ?? []);
    else if (event.permissionRequested) this.#ask(event.permissionRequested);
    else if (event.permissionResolved) this.#resolve(event.permissionResolved);
    else if (event.userMessage) this.#message(run, event.userMessage);
    else if (event.runStarted) this.items.push(...this.#dequeue(run));
    else if (event.attemptStarted) [this.#attemptStart, this.#plan] = [this.items.length, undefined];
    else if (event.attemptEnded) this.#endAttempt(event.attemptEnded);
    else if (event.runEnded) this.#endRun(run, event.runEnded);
    else if (event.checkpointTaken?.files) this.#listFiles(Number(event.checkpointTaken.afterRun), event.checkpointTaken.files);
    else if (event.executionStopped || event.executionFailed || event.executionStarted) this.#endCalls(this.#open);
    if (event.contextReset || event.rewound) this.steps = [];
  }

  /** @param {Entry} entry @returns {Item} */
  #make(entry) {
    const { seq, run = 0, time } = this.#event;
    return { ...entry, key: `${seq}.${this.#made++}`, seq: Number(seq), run: Number(run), time };
  }

  /** @param {Entry} entry */
  #add(entry) {
    const item = this.#make(entry);
    this.items.push(item);
    return item;
  }

  /** @param {number} run @param {NonNullable<LogEvent["userMessage"]>} message */
  #message(run, { text = "", content = [{ text }], steer }) {
    const said = content.filter((block) => !block.image).map((block) => contentText(block)).join("\n");
    const item = this.#make({ kind: "user", text: clip(said), images: content.flatMap(({ image }) => image ?? []), label: steer ? "Steered" : "" });
    if (steer) this.items.push(item);
    else this.queued.set(run, item);
  }

  /** @param {number} run */
  #dequeue(run) {
    const item = this.queued.get(run);
    if (!this.queued.delete(run)) this.unexplained.add(run);
    return item ? [item] : [];
  }

  /** A notice that comes in the middle of a message goes after it. @param {"agent" | "thought"} kind @param {AgentMessage} piece */
  #say(kind, { text, content, messageId }) {
    let item = this.#speaking;
    if (content?.image) {
      this.#add({ kind, text: "", images: [content.image] });
      this.#speaking = undefined;
      return;
    }
    if (item?.kind !== kind || (messageId && item.messageId && messageId !== item.messageId)) item = this.#add({ kind, text: "" });
    const id = messageId ?? item.messageId;
    const [first, ...rest] = inParts(item.text + (text ?? contentText(content)));
    item.text = first;
    for (const part of rest) item = this.#add({ kind, text: part, continued: true });
    this.#speaking = Object.assign(item, { messageId: id });
  }

  /** @param {ToolCall} change @param {Item | undefined} item */
  #call(change, item) {
    if (!item) this.#calls.set(change.id ?? "", (item = this.#add({ kind: "tool", text: "" })));
    this.#change(item, change);
    if (change.steps) this.#replan(change.steps);
    for (const [id, request] of this.requests) {
      if (change.id && request.toolCall.id === change.id && !request.child) this.requests.set(id, { ...request, toolCall: merge(request.toolCall, change) });
    }
  }

  /** @param {Item} item @param {ToolCall} change */
  #change(item, change) {
    item.call = merge(item.call ?? {}, change);
    item.text = summary(item.call, this.#folder);
    if (finished(item.call)) this.#open.delete(item);
    else if (item.call.status !== "unfinished") this.#open.add(item);
  }

  /** @param {PlanStep[]} steps */
  #replan(steps) {
    this.steps = steps;
    if (this.#plan) this.#plan.steps = steps;
    else if (steps.length) this.#plan = this.#add({ kind: "plan", text: "", steps });
  }

  /** Some agents name a call's command only in its request. A child's ids are its own agent's. @param {Request} request */
  #ask(request) {
    const { toolCall: asked = {}, child } = request;
    const item = asked.id && !child ? this.#calls.get(asked.id) : undefined;
    const known = item && this.#open.has(item) ? item : undefined;
    if (known) this.#change(known, asked);
    this.requests.set(request.id, { ...request, toolCall: known?.call ?? merge({}, asked) });
  }

  /** Of the runtime's own answers, only a denial is worth a line. @param {NonNullable<LogEvent["permissionResolved"]>} answer */
  #resolve({ id, outcome, rule }) {
    const [request, denied] = [this.requests.get(id), words(outcome) === "denied"];
    this.requests.delete(id);
    if (!request || (request.automatic && !denied)) return;
    const by = rule ? ` by the rule "${rule}"` : request.automatic ? " by the session's policy" : "";
    this.#add({ kind: "notice", text: unmasked(`Permission ${words(outcome)}${by}: ${summary(request.toolCall, this.#folder)}`), tone: denied ? "warn" : "" });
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

  /** @param {number} run @param {NonNullable<LogEvent["runEnded"]>} ended */
  #endRun(run, { status, cause, stopReason, files, spend }) {
    const [outcome, running] = [words(status), this.#running];
    if (running?.id !== run && (outcome === "cancelled" || this.queued.has(run))) {
      const label = outcome === "cancelled" ? "Cancelled" : clip(`Not run: ${cause?.message ?? outcome}`);
      (running?.cancelled ?? this.items).push(...this.#dequeue(run).map((item) => ({ ...item, label, tone: /** @type {Tone} */ ("warn") })));
      return;
    }
    if (cause) this.#add({ kind: "notice", text: clip(`Run ${outcome}: ${cause.message ?? words(cause.code)}`), tone: outcome === "failed" ? "bad" : "warn" });
    else if (stopReason && stopReason !== "end_turn") this.#add({ kind: "notice", text: `The agent ended the turn early: ${stopReason}`, tone: "warn" });
    this.#add({ kind: "turn", text: "", turn: { ms: Date.parse(this.#event.time) - Number(running?.since), spend, files } });
    this.items.push(...(running?.cancelled ?? []));
    this.#running = undefined;
  }

  /** The files of a run that was stopped are listed after its end. @param {number} run @param {FileChanges} files */
  #listFiles(run, files) {
    const item = this.items.findLast((item) => item.run === run && item.turn);
    if (item?.turn) item.turn = { ...item.turn, files };
  }
}

/** As in the Go package "work". @param {LogEvent} event */
function endsMessage({ toolCall, promptSent, attemptEnded, permissionRequested, questionAsked, otherUpdate, userMessage, executionStarted }) {
  const asked = permissionRequested ?? questionAsked;
  return Boolean(toolCall ?? promptSent ?? attemptEnded ?? executionStarted ?? otherUpdate?.plan ?? userMessage?.steer ?? (asked && !asked.child));
}
