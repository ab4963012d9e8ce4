// Tool calls, by their typed fields. The rules are those of the Go package "work".

/** @import {ToolCall} from "../types.js" */

const keptOutput = 16_384;
const summaryLength = 300;
const summaryPaths = 5;
// The server leaves an input of more than 16 KiB, and diffs of more than 512 KiB, in the JSON alone.
const longJSON = 16_384 / 3;
const hugeJSON = 524_288 / 3;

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
  const typed = Boolean(merged.command || merged.plan || merged.diffs);
  if (typed) delete merged.input;
  if (change.command || change.plan || change.diffs || change.input) delete merged.json;
  else if (json.length > (typed ? hugeJSON : longJSON) && !change.output) merged.json = json;
  return merged;
}

/** @param {ToolCall} call */
export const finished = ({ status }) => status === "completed" || status === "failed";

/** Some agents call a command that failed "completed". @param {ToolCall} call */
export const statusOf = ({ exitCode, status = "pending" }) => (exitCode ? "failed" : status);

/** @param {string} path @param {string} folder */
export const within = (path, folder) => (folder && path.startsWith(`${folder}/`) && !path.includes("/../") ? path.slice(folder.length + 1) : path);

/**
 * Says on one line what a call does to what.
 * @param {ToolCall} call @param {string} folder Paths in it are given from there.
 */
export function summary({ title = "", kind = "", command, paths = [], diffs, mcpServer = "", mcpTool }, folder) {
  const more = paths.length > summaryPaths ? ` and ${paths.length - summaryPaths} more` : "";
  const listed = paths.slice(0, summaryPaths).map((path) => within(path, folder)).join(", ") + more;
  let line = title || kind;
  if (mcpTool) line = `${mcpServer}: ${mcpTool}`;
  else if (command) line = command.trim();
  else if (listed && ["read", "edit", "delete", "move"].includes(kind)) line = `${kind} ${listed}`;
  else if (listed && diffs) line = `edit ${listed}`;
  else if (paths.some((path) => !line.includes(path.split("/").at(-1) ?? ""))) line = `${line} ${listed}`;
  return (line.length > summaryLength ? `${line.slice(0, summaryLength)}…` : line).replaceAll("\n", " ⏎ ") || "Tool call";
}
