// Tool calls, by their typed fields. The rules are those of the Go package "work".

/** @import {PlanStep, ToolCall} from "./types.js" */
import { changedLines } from "./diff.js";
import { count, unmasked } from "./format.js";

const keptOutput = 16_384;
const summaryLength = 300;
const summaryPaths = 5;
// The server leaves an input of more than 16 KiB, and larger diffs, in the JSON alone.
const longJSON = 16_384 / 3;

/**
 * Returns a call after a change. A field that the change lacks stays as it was.
 * @param {ToolCall} call @param {ToolCall} change @returns {ToolCall}
 */
export function merge(call, { json = "", outputContinues, ...change }) {
  const merged = { ...call, ...change };
  if (change.output) {
    const earlier = outputContinues ? (call.output ?? "") : "";
    const whole = change.outputOmitted ? change.output : earlier + change.output;
    merged.output = whole.slice(-keptOutput);
    const before = outputContinues ? Number(call.outputOmitted ?? 0) : 0;
    merged.outputOmitted = String(before + Number(change.outputOmitted ?? 0) + earlier.length + change.output.length - merged.output.length);
  }
  if (merged.diffs) merged.paths = [...new Set([...(merged.paths ?? []), ...merged.diffs.flatMap(({ path }) => path ?? [])])];
  if (merged.command || merged.plan || merged.diffs) {
    delete merged.input;
    delete merged.json;
  } else if (change.input) delete merged.json;
  else if (json.length > longJSON && !change.output) merged.json = json;
  return merged;
}

/** @param {ToolCall} call */
export const finished = ({ status }) => status === "completed" || status === "failed";

/**
 * Says on one line what a call does to what.
 * @param {ToolCall} call
 */
export function summary({ title = "", kind = "", command, paths = [], diffs, mcpServer = "", mcpTool }) {
  const listed = paths.slice(0, summaryPaths).join(", ") + (paths.length > summaryPaths ? ` and ${paths.length - summaryPaths} more` : "");
  let line = title || kind;
  if (mcpTool) line = `${mcpServer}: ${mcpTool}`;
  else if (command) line = command.trim();
  else if (listed && ["read", "edit", "delete", "move"].includes(kind)) line = `${kind} ${listed}`;
  else if (listed && diffs) line = `edit ${listed}`;
  else if (paths.some((path) => !line.includes(path.split("/").at(-1) ?? ""))) line = `${line} ${listed}`;
  return (line.length > summaryLength ? `${line.slice(0, summaryLength)}…` : line).replaceAll("\n", " ⏎ ") || "Tool call";
}

/**
 * Gives all that a user needs to judge a call, uncut, and what came of it.
 * @param {ToolCall} call
 */
export function describe(call) {
  const omitted = Number(call.outputOmitted ?? 0);
  return unmasked([
    section("command", call.command),
    section("in", call.directory),
    section("paths", call.paths?.join("\n")),
    section("input", call.input),
    section("as the agent sent it", call.json),
    section("reason", call.reason),
    section("plan", call.plan),
    section("steps", stepLines(call.steps)),
    ...(call.diffs ?? []).map((diff) => section(`changes to ${(diff.path ?? "").replaceAll("\n", " ⏎ ")}`, changedLines(diff))),
    section(omitted ? `output, less its first ${count(omitted)} bytes` : "output", call.output?.replaceAll("\r\n", "\n")),
    section("exit status", call.exitCode?.toString()),
  ].filter(Boolean).join("\n"));
}

/**
 * Indents a text of several lines, so that none of them can pose as a label.
 * @param {string} label @param {string} [text]
 */
function section(label, text = "") {
  const lines = text.replace(/\n$/, "").split("\n");
  return text && (lines.length > 1 ? `${label}:\n  ${lines.join("\n  ")}` : `${label}: ${lines[0]}`);
}

/** @param {PlanStep[]} [steps] */
export const stepLines = (steps = []) => steps.map(({ text = "", status }) => `${status === "completed" ? "☑" : status === "in_progress" ? "▸" : "☐"} ${text}`).join("\n");
