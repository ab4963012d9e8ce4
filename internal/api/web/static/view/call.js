// How a tool call looks, in the transcript and in a request.

/** @import {Item} from "../model/transcript.js" */
/** @import {ToolCall} from "../types.js" */
/** @import {View} from "./dom.js" */
/** @import {Scene} from "./session.js" */
import { statusOf } from "../model/calls.js";
import { count, printed, unmasked } from "../model/format.js";
import { editsView } from "./diff.js";
import { el, icon, setText } from "./dom.js";
import { markdownView } from "./markdown.js";

const previewLines = 4;

/** @type {Record<string, string>} */
const icons = { execute: "execute", read: "read", edit: "edit", delete: "cross", move: "right", search: "search", fetch: "search" };
/** @type {Record<string, string>} */
const tones = { completed: "good", failed: "bad", unfinished: "" };

/** @param {string} [kind] */
export const kindIcon = (kind = "") => icon(Object.hasOwn(icons, kind) ? icons[kind] : "tool");

/** All of a call that a user needs to judge it, as text that differs when that does. @param {ToolCall} call */
export const substance = ({ command, directory, paths, input, json, reason, plan, diffs, mcpServer, mcpTool }) =>
  JSON.stringify([command, directory, paths, input, json, reason, plan, diffs, mcpServer, mcpTool]);

/** Shows all that, uncut. @param {ToolCall} call @param {Scene} scene @returns {Element[]} */
export function substanceView({ command, directory, paths = [], input, json, reason, plan, diffs, mcpServer, mcpTool }, scene) {
  const fact = (/** @type {string} */ label, /** @type {string[]} */ ...values) =>
    (values.some(Boolean) ? [el("div", "", el("dt", "", label), ...values.map((value) => el("dd", "", unmasked(value).replaceAll("\n", " ⏎ "))))] : []);
  const facts = [
    ...fact("tool", mcpTool ? `${mcpServer}: ${mcpTool}` : ""),
    ...fact("in", directory ?? ""),
    ...fact("paths", ...paths.filter((path) => !diffs?.some((diff) => diff.path === path))),
    ...fact("reason", reason ?? ""),
  ];
  const parts = [];
  if (command) parts.push(el("pre", "command", unmasked(command)));
  if (facts.length) parts.push(el("dl", "facts", ...facts));
  // The JSON is later than the input, and may hold a longer one.
  for (const text of [input, json]) if (text) parts.push(el("pre", "input", unmasked(text)));
  if (plan) {
    const { node, show } = markdownView(scene.renderer, true);
    show(unmasked(plan));
    parts.push(node);
  }
  if (diffs) parts.push(editsView(diffs, scene));
  return parts;
}

/** @param {Item} item @param {Scene} scene @returns {View<Item>} */
export function toolView(item, scene) {
  const [kind, title, status] = [el("span", "kind"), el("span", "title"), el("span", "state")];
  const [given, output, ending, preview] = [el("div", "given"), el("pre", "output"), el("p", "quiet"), el("pre", "preview")];
  const details = el("details", "", el("summary", "", kind, title, status), el("div", "body", given, output, ending));
  /** @type {{call?: ToolCall, kind?: string, substance?: string}} */
  const shown = {};
  const fill = () => {
    const { call = {} } = item;
    if (shown.substance !== (shown.substance = substance(call))) given.replaceChildren(...substanceView(call, scene));
    const atEnd = output.scrollHeight - output.scrollTop - output.clientHeight < 1;
    setText(output, printed(call.output) || (given.firstChild ? "" : unmasked(call.title ?? item.text)));
    if (atEnd && call.command) output.scrollTop = output.scrollHeight;
    const omitted = Number(call.outputOmitted ?? 0);
    setText(ending, [omitted ? `The first ${count(omitted)} bytes are left out.` : "", call.exitCode ? `Exit status ${call.exitCode}` : ""].join(" ").trim());
  };
  details.ontoggle = () => details.open && fill();
  return {
    node: el("div", "", details, preview),
    update(now) {
      item = now;
      const { call = {} } = now;
      if (call === shown.call) return;
      shown.call = call;
      const state = statusOf(call);
      if (!kind.firstChild || shown.kind !== call.kind) kind.replaceChildren(kindIcon((shown.kind = call.kind)));
      setText(title, unmasked(now.text));
      setText(status, state.replace("_", " "));
      status.dataset.tone = Object.hasOwn(tones, state) ? tones[state] : "busy";
      setText(preview, call.command || state === "failed" ? printed(call.output?.slice(-2000)).split("\n").slice(-previewLines).join("\n") : "");
      if (details.open) fill();
    },
  };
}
