/** @import {Content, SessionInfo, Settings} from "./types.js" */

const clipLength = 20_000;
const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });

/**
 * Turns an enum's value, such as TRANSFER_REASON_RESUME_FAILED, into "resume failed".
 * @param {string} [value]
 */
export const words = (value = "") => String(value).split("_").slice(2).join(" ").toLowerCase();

/** @param {string | number} [value] */
export const count = (value = 0) => Number(value).toLocaleString("en");

/** @param {string} timestamp */
export function when(timestamp) {
  const date = new Date(timestamp);
  if (Number.isNaN(date.getTime())) return "";
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

/** @param {string} text */
export function clip(text) {
  if (text.length <= clipLength) return text;
  return `${text.slice(0, clipLength)}\n[${count(text.length - clipLength)} more characters are not shown; "runtime events" prints them]`;
}

/**
 * Spells out the characters that hide or reorder others, so that a command reads as it would run.
 * @param {string} text
 */
export const unmasked = (text) => text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (c) => `\\u{${c.codePointAt(0)?.toString(16)}}`);

/** @param {Content} [block] */
export function contentText(block = {}) {
  if (block.image) return `[image: ${block.image.mimeType ?? "unknown type"}]`;
  if (block.file) return `[file: ${(block.file.name ?? block.file.uri ?? "unnamed").slice(0, 300)}]`;
  return block.text ?? "";
}

/** @param {Settings} [config] @returns {[string, string][]} */
export function settingPairs({ model = "", mode = "", options = {} } = {}) {
  /** @type {[string, string][]} */
  const pairs = [["model", model], ["mode", mode], ...Object.entries(options)];
  return pairs.filter(([, value]) => value);
}

/**
 * @typedef {"" | "good" | "busy" | "warn" | "bad"} Tone
 * @param {SessionInfo} session
 * @returns {{label: string, tone: Tone, working: boolean}}
 */
export function stateOf(session) {
  const state = words(session.state);
  if (state === "asking") return { label: session.requests?.length ? "needs permission" : "needs an answer", tone: "warn", working: true };
  if (state === "failed") return { label: state, tone: "bad", working: false };
  if (state === "ready") return { label: state, tone: "good", working: false };
  if (state === "parked") return { label: state, tone: "", working: false };
  return { label: state === "working" ? "background work" : state, tone: "busy", working: true };
}
