/** @import {Content, Settings, Spend} from "../types.js" */

const clipLength = 20_000;
const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const dayAndTime = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @typedef {"" | "good" | "busy" | "warn" | "bad"} Tone */

/**
 * Turns an enum's value, such as TRANSFER_REASON_RESUME_FAILED, into "resume failed".
 * @param {string} [value]
 */
export const words = (value = "") => String(value).split("_").slice(2).join(" ").toLowerCase();

/**
 * An import's first transfer is stored as a failed resume, though none is tried.
 * @param {{reason?: string, detail?: string}} transfer
 */
export const whyMoved = ({ reason, detail }) =>
  reason === "TRANSFER_REASON_RESUME_FAILED" && detail === "the session was imported, and the native session is its source's" ? "import" : words(reason);

/** @param {string | number} [value] */
export const count = (value = 0) => Number(value).toLocaleString("en");

/** @param {string | number | undefined} value @param {string} noun */
export const counted = (value, noun) => `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

/** Joins the parts that are there. @param {...(string | false | undefined)} parts */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** @param {string} timestamp */
export function when(timestamp) {
  const date = new Date(timestamp);
  if (Number.isNaN(date.getTime())) return "";
  return (date.toDateString() === new Date().toDateString() ? timeOfDay : dayAndTime).format(date);
}

/** @param {string} timestamp */
export function ago(timestamp) {
  const minutes = Math.floor((Date.now() - Date.parse(timestamp)) / 60_000);
  if (!(minutes >= 1)) return "now";
  return minutes < 60 ? `${minutes}m` : minutes < 1440 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / 1440)}d`;
}

/** @param {number} ms */
export function lasted(ms) {
  const seconds = Math.round(ms / 1000);
  if (!(seconds >= 1)) return "";
  return seconds < 60 ? `${seconds}s` : seconds < 3600 ? `${Math.floor(seconds / 60)}m ${seconds % 60}s` : `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

/** @param {number} cost @param {string} [currency] */
export function money(cost, currency = "USD") {
  const amount = cost.toFixed(cost < 0.01 && cost > 0 ? 4 : 2);
  return currency === "USD" ? `$${amount}` : `${amount} ${currency}`;
}

/** @param {Spend} [spend] */
export function spent({ tokens = {}, cost, currency, incomplete } = {}) {
  const all = [tokens.input, tokens.output, tokens.cacheRead, tokens.cacheWrite].reduce((sum, part) => sum + Number(part ?? 0), 0);
  const text = dotted(all > 0 && `${compact.format(all)} tokens`, Boolean(cost) && money(Number(cost), currency));
  return text && incomplete ? `at least ${text}` : text;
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

/** A program's output without its colours, and of a line that it wrote over only what was left. @param {string} [text] */
export const printed = (text = "") => unmasked(text.replace(/\x1b\[[\d;?]*[a-zA-Z]/g, "").replace(/\r+\n/g, "\n").replace(/^.*\r(?=.)/gm, "")).trimEnd();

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
