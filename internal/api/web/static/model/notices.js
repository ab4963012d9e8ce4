// The events that are one entry in the transcript, whatever came before them.

/** @import {LogEvent, QuestionField} from "../types.js" */
/** @import {Entry} from "./transcript.js" */
import { clip, lasted, printed, unmasked, when, whyMoved, words } from "./format.js";

/** What the runtime's own messages to the agent are about. @type {Record<string, string>} */
const subjects = {
  ORIGIN_CUT_SHORT: "what had cut it short",
  ORIGIN_CHECK: "how the check failed",
  ORIGIN_SCHEMA: "why its answer does not fit the schema",
  ORIGIN_CHILD: "a child's result",
};

/** @param {LogEvent} event @param {QuestionField[]} [fields] Those of the question that it answers. @returns {Entry | undefined} */
export const entryFor = (event, fields = []) => ofRun(event) ?? ofAgent(event, fields) ?? boundary(event);

/** @param {LogEvent} event @returns {Entry | undefined} */
function ofRun({ userMessage, checkEnded, runStalled, runWaiting, childStarted, childEnded }) {
  if (userMessage?.origin) return { kind: "notice", text: `The runtime told the agent ${subjects[userMessage.origin] ?? "to go on"}`, detail: clip(userMessage.text ?? "") };
  if (checkEnded) {
    const { passed, timedOut, check = "", output } = checkEnded;
    return { kind: "check", text: unmasked(`Check ${passed ? "passed" : timedOut ? "timed out" : "failed"}: ${check}`), tone: passed ? "good" : "bad", detail: printed(output) };
  }
  if (runStalled) return { kind: "notice", text: `The agent has been silent for ${lasted(1000 * parseFloat(runStalled.silence ?? "0"))}. The run goes on until it is stopped.`, tone: "warn" };
  if (runWaiting?.until) return { kind: "notice", text: `The run waits until ${when(runWaiting.until)}: ${runWaiting.cause?.message ?? "usage limit"}`, tone: "warn" };
  if (runWaiting) return { kind: "notice", text: "The run waits for the sessions that it has delegated to." };
  if (childStarted) return { kind: "notice", text: `Delegated to ${childStarted.session?.name}`, detail: clip(childStarted.task ?? ""), session: childStarted.session?.id };
  if (!childEnded) return undefined;
  const { id, status, cause, final } = childEnded;
  return { kind: "notice", text: `A child's task ${words(status)}`, tone: cause ? "warn" : "", detail: clip(cause?.message ?? final ?? ""), session: id };
}

/** @param {LogEvent} event @param {QuestionField[]} fields @returns {Entry | undefined} */
function ofAgent({ questionAsked, questionAnswered, otherUpdate }, fields) {
  if (questionAsked) return { kind: "notice", text: clip(`${questionAsked.child?.name ?? "The agent"} asks: ${questionAsked.text ?? ""}`) };
  if (questionAnswered) {
    const values = Object.entries(questionAnswered.values ?? {}).map(([name, value]) => `\n${answer(fields.find((field) => field.name === name) ?? { name }, value)}`);
    return { kind: "notice", text: clip(`Question ${words(questionAnswered.outcome)}${values.join("")}`) };
  }
  const { text, severity } = otherUpdate?.notice ?? {};
  return text ? { kind: "notice", text: clip(text), tone: severity === "error" ? "bad" : severity === "warning" ? "warn" : "" } : undefined;
}

/** An answer in the words that the question showed. @param {QuestionField} field @param {unknown} value */
function answer({ name, title = name, choices = [] }, value) {
  const given = [value].flat().map((one) => choices.find((choice) => choice.value === one)?.name ?? String(one));
  return unmasked(`${title}: ${given.join(", ")}`);
}

/** @param {LogEvent} event @returns {Entry | undefined} */
function boundary({ contextReset, agentSwitched, transferRecorded, rewound, sessionForked }) {
  if (contextReset) return { kind: "boundary", text: "Context reset" };
  if (agentSwitched) return { kind: "boundary", text: `Switched to ${agentSwitched.agent}` };
  if (transferRecorded) return { kind: "boundary", text: `Conversation carried over: ${whyMoved(transferRecorded)}` };
  if (rewound) return { kind: "boundary", text: "Rewound. No agent sees what is struck out." };
  return sessionForked && { kind: "boundary", text: "Forked here", session: sessionForked.source };
}
