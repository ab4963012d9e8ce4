// The fold from events to what was said and done. It knows nothing of the page.

/** @import {AgentMessage, LogEvent, ToolCall} from "./types.js" */
/** @import {Tone} from "./format.js" */
import { clip, contentText, words } from "./format.js";

// A reply is kept in parts of at most this length, so that a pane can show only its end.
const partLength = 8000;
// An agent may send a tool's whole output again with each update.
const keptUpdates = 4;

/**
 * @typedef {object} Item
 * @property {"user" | "agent" | "thought" | "tool" | "notice" | "boundary"} kind
 * @property {string} text
 * @property {Tone} [tone]
 * @property {boolean} [continued] Whether it goes on from the item before.
 * @property {ToolCall} [call]
 * @property {string[]} [updates] The JSON of a tool call's first and latest updates.
 */

export class Transcript {
  /** @type {Item[]} */
  items = [];
  /** Messages by run, until it starts: in the log they lie in the middle of an earlier reply. @type {Map<string, Item>} */
  queued = new Map();
  /** @type {Map<string, Item>} */
  calls = new Map();
  /** The titles of the requests that a person must answer. @type {Map<string, string>} */
  #asked = new Map();
  #attemptStart = 0;

  /** @param {LogEvent} event */
  apply(event) {
    const run = event.run ?? "";
    if (event.agentMessage) this.#say("agent", event.agentMessage);
    else if (event.agentThought) this.#say("thought", event.agentThought);
    else if (event.toolCall) this.#call(event.toolCall, undefined);
    else if (event.toolCallUpdate) this.#call(event.toolCallUpdate, this.calls.get(event.toolCallUpdate.id ?? ""));
    else if (event.userMessage) {
      const { text = "", content, steer } = event.userMessage;
      /** @type {Item} */
      const item = { kind: "user", text: clip(content?.map((block) => contentText(block)).join("\n") ?? text) };
      if (steer) this.items.push(item);
      else this.queued.set(run, item);
    } else if (event.runStarted) this.#dequeue(run);
    else if (event.attemptStarted) this.#attemptStart = this.items.length;
    else if (event.attemptEnded) this.#endAttempt(event.attemptEnded.refused);
    else if (event.runEnded) this.#endRun(run, event.runEnded);
    else this.#note(event);
  }

  /** @param {LogEvent} event */
  #note({ permissionRequested: asked, permissionResolved: answer, runStalled, contextReset, agentSwitched, transferRecorded }) {
    if (asked && !asked.automatic) {
      this.#asked.set(asked.id, asked.toolCall?.title ?? this.calls.get(asked.toolCall?.id ?? "")?.text ?? "a tool call");
    } else if (answer && this.#asked.has(answer.id)) {
      this.#add("notice", `Permission ${words(answer.outcome)}: ${this.#asked.get(answer.id)}`);
      this.#asked.delete(answer.id);
    } else if (runStalled) {
      this.#add("notice", `The agent has been silent for ${Math.round(parseFloat(runStalled.silence ?? "0"))} s. The run goes on until it is stopped.`, "warn");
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
    let item = this.items.length > this.#attemptStart ? this.items.at(-1) : undefined;
    if (item?.kind !== kind) this.items.push((item = { kind, text: "" }));
    let text = item.text + (piece.text ?? contentText(piece.content));
    while (text.length > partLength) {
      const cut = cutPoint(text);
      item.text = text.slice(0, cut);
      text = text.slice(cut);
      this.items.push((item = { kind, text: "", continued: true }));
    }
    item.text = text;
  }

  /** @param {ToolCall} change @param {Item | undefined} item */
  #call({ json, ...change }, item) {
    if (!item) {
      this.items.push((item = { kind: "tool", text: "", updates: [] }));
      this.calls.set(change.id ?? "", item);
    }
    item.call = { ...item.call, ...change };
    item.text = clip(item.call.title ?? "Tool call");
    if (json && item.updates && item.updates.push(json) > keptUpdates) item.updates.splice(keptUpdates / 2, 1);
  }

  /** @param {string} run */
  #dequeue(run) {
    const item = this.queued.get(run);
    if (item) this.items.push(item);
    this.queued.delete(run);
  }

  /** @param {boolean} [refused] says that the agent's text was an error, and no reply. */
  #endAttempt(refused) {
    for (const item of this.items.slice(this.#attemptStart)) {
      if (refused && item.kind === "agent") item.tone = "bad";
      if (item.call && item.call.status !== "completed" && item.call.status !== "failed") item.call.status = "unfinished";
    }
    this.#attemptStart = this.items.length;
  }

  /** @param {string} run @param {NonNullable<LogEvent["runEnded"]>} ended */
  #endRun(run, { status, cause, stopReason }) {
    this.#dequeue(run);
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
