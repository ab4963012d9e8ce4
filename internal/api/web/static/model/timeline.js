// The fold from events to what happened to the session. It knows nothing of the page.

/** @import {Failure, LogEvent} from "../types.js" */
/** @import {Tone} from "./format.js" */
import { clip, count, counted, settingPairs, whyMoved, words } from "./format.js";

/**
 * @typedef {object} Moment
 * @property {string} key
 * @property {string} title
 * @property {string} text
 * @property {string} time
 * @property {Tone} tone
 * @property {string} [handoff]
 */

export class Timeline {
  /** @type {Moment[]} */
  items = [];
  /** The execution that is on its way to ready. @type {Moment | undefined} */
  #starting;
  /** @type {Moment | undefined} */
  #attempt;
  #execution = "Execution";
  #agent = "";

  /** @param {LogEvent} event */
  apply(event) {
    /** @type {Add} */
    const add = (title, text = "", tone = "") => {
      const moment = { key: event.seq, title, text: clip(text), tone, time: event.time };
      this.items.push(moment);
      return moment;
    };
    this.#executions(event, add);
    this.#attempts(event, add);
    this.#moves(event, add);
  }

  /** @param {LogEvent} event @param {Add} add */
  #executions({ executionStarted: started, executionProgressed: step, executionReady: ready, executionStopped: stopped, executionFailed: failed }, add) {
    if (started) {
      this.#execution = `Execution ${started.number}`;
      this.#agent = started.agent;
      this.#starting = add(this.#execution, `${this.#agent} is starting`, "busy");
    } else if (step && this.#starting) {
      this.#starting.text = `${this.#agent} is ${words(step.status)}`;
    } else if (ready) {
      settle(this.#starting, `${this.#agent} is ready, ${ready.resumed ? "resumed" : "on a new native session"}`, "good");
      this.#starting = undefined;
    } else if (stopped || failed) {
      settle(this.#starting, `${this.#agent} did not get ready`, "");
      this.#starting = undefined;
      if (failed) add(`${this.#execution} failed`, failed.cause?.message, "bad");
      else add(`${this.#execution} stopped`, stopped?.reason);
    }
  }

  /** @param {LogEvent} event @param {Add} add */
  #attempts({ run, attempt, attemptStarted, attemptEnded }, add) {
    if (attemptStarted) this.#attempt = add(`Run ${run}, attempt ${attempt}`, "in progress", "busy");
    else if (attemptEnded) settle(this.#attempt, attemptEnded.cause?.message ?? "completed", toneOf(attemptEnded.cause));
  }

  /** @param {LogEvent} event @param {Add} add */
  #moves(event, add) {
    const { transferRecorded: transfer, handoffRecorded: handoff, agentSwitched: switched, settingsChanged: settings } = event;
    if (event.sessionCreated) add("Session created");
    else if (event.sessionForked) add("Forked", "what is above was copied from the source");
    else if (event.contextReset) add("Context reset", "", "warn");
    else if (event.rewound) add("Rewound", `to just before run ${event.rewound.rewind.run}`, "warn");
    else if (event.sessionRenamed) add("Renamed", `to ${event.sessionRenamed.name}`);
    else if (event.workspaceReady) add("Worktree ready", event.workspaceReady.cwd);
    else if (event.policyChanged) add("Permissions changed", words(event.policyChanged.permissions));
    else if (switched) add(`Switched to ${switched.agent}`, words(switched.reason) === "switch" ? "" : words(switched.reason), "warn");
    else if (transfer) {
      const agents = transfer.fromAgent && transfer.fromAgent !== transfer.toAgent ? `${transfer.fromAgent} to ${transfer.toAgent}` : "";
      add(`Transfer: ${whyMoved(transfer)}`, [agents, transfer.detail].filter(Boolean).join("\n"), "warn");
    } else if (handoff) {
      const size = counted(handoff.items, "item");
      add("Handoff", handoff.omitted ? `${size}, ${count(handoff.omitted)} left out` : size, "warn").handoff = handoff.text ?? "";
    } else if (settings) {
      const dropped = Object.keys(settings.dropped ?? {}).map((id) => `${id} dropped`);
      const text = [...settingPairs(settings.snapshot?.config).map((pair) => pair.join(" ")), ...dropped].join(", ");
      if (text) add("Settings stored", text, dropped.length ? "warn" : "");
    }
  }
}

/** @typedef {(title: string, text?: string, tone?: Tone) => Moment} Add */

/** @param {Moment | undefined} moment @param {string} text @param {Tone} tone */
function settle(moment, text, tone) {
  if (moment) Object.assign(moment, { text: clip(text), tone });
}

/** @param {Failure} [cause] @returns {Tone} */
function toneOf(cause) {
  if (!cause) return "good";
  return ["stopped", "closed", "timed out"].includes(words(cause.code)) ? "warn" : "bad";
}
