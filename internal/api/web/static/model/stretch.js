/** @import {LogEvent} from "../types.js" */
import { Timeline } from "./timeline.js";
import { Transcript } from "./transcript.js";

/** Events of one log that follow each other, and what they fold to. */
export class Stretch {
  /** @type {LogEvent[]} */
  events = [];
  /** The messages that lie before the events, and whose runs start among them or later. @type {Map<number, LogEvent>} */
  messages = new Map();
  timeline = new Timeline();
  #folder;

  /** @param {string} folder @param {LogEvent[]} events At least one. */
  constructor(folder, events) {
    this.#folder = folder;
    this.transcript = new Transcript(folder);
    this.refold(events);
  }

  get first() {
    return Number(this.events[0].seq);
  }

  get last() {
    return this.first + this.events.length - 1;
  }

  /** @param {LogEvent[]} events */
  append(events) {
    for (const event of events) {
      if (this.events.length && Number(event.seq) !== this.last + 1) throw new Error(`event ${event.seq} came after ${this.last}`);
      this.events.push(event);
      this.transcript.apply(event);
      if (!isOutput(event)) this.timeline.apply(event);
    }
  }

  /** Begins again, since an event can change the meaning of all that follow it. @param {LogEvent[]} events */
  refold(events) {
    [this.events, this.transcript, this.timeline] = [[], new Transcript(this.#folder), new Timeline()];
    for (const [seq, message] of [...this.messages].sort(([a], [b]) => a - b)) if (seq < Number(events[0].seq)) this.transcript.apply(message);
    this.append(events);
  }
}

/** Whether an event is one of the many that change nothing about its session. @param {LogEvent} event */
export const isOutput = ({ agentMessage, agentThought, toolCall, toolCallUpdate }) => Boolean(agentMessage ?? agentThought ?? toolCall ?? toolCallUpdate);
