// How the entries of the transcript and of the timeline look.

/** @import {View} from "./dom.js" */
/** @import {Item} from "./transcript.js" */
/** @import {Moment} from "./timeline.js" */
import { el, setText } from "./dom.js";
import { clip, unmasked, when } from "./format.js";

/** @param {Item} item @returns {View<Item>} */
export function itemView(item) {
  if (item.kind === "tool") return toolView(item);
  const text = el("div", "text");
  const speaker = { user: "You: ", agent: "Agent: " }[/** @type {string} */ (item.kind)];
  const node = el("li", item.kind, item.kind === "thought" ? el("details", "", el("summary", "", "Reasoning"), text) : text);
  if (item.continued) node.classList.add("continued");
  else if (speaker) node.prepend(el("span", "unseen", speaker));
  return {
    node,
    update() {
      setText(text, item.text);
      if (item.tone) node.dataset.tone = item.tone;
    },
  };
}

/** @param {Item} item @returns {View<Item>} */
function toolView(item) {
  const [kind, title, status, body] = [el("span", "kind"), el("span", "title"), el("span", "state"), el("pre")];
  const details = el("details", "", el("summary", "", kind, title, status), body);
  const update = () => {
    const state = item.call?.status ?? "pending";
    setText(kind, item.call?.kind ?? "tool");
    setText(title, unmasked(item.text));
    setText(status, state.replace("_", " "));
    status.dataset.tone = state === "completed" ? "good" : state === "failed" ? "bad" : state === "unfinished" ? "" : "busy";
    if (details.open) setText(body, callDetail(item.updates ?? []) || unmasked(item.text));
  };
  details.ontoggle = update;
  return { node: el("li", "tool", details), update };
}

/**
 * Gives a tool call's input and output. A later update wins, field by field.
 * @param {string[]} updates
 */
export function callDetail(updates) {
  /** @type {{rawInput?: unknown, rawOutput?: unknown, content?: unknown}} */
  const { rawInput, rawOutput, content } = Object.assign({}, ...updates.map(parse));
  const output = Array.isArray(content) && content.length ? content.map(blockText) : [plain(rawOutput)];
  return unmasked([plain(rawInput), ...output].filter(Boolean).map(clip).join("\n\n").replaceAll("\r\n", "\n"));
}

/** @param {string} json @returns {unknown} */
function parse(json) {
  try {
    return JSON.parse(json);
  } catch {
    return { rawOutput: json };
  }
}

/** @param {{type?: unknown, path?: unknown, oldText?: unknown, newText?: unknown, content?: {text?: unknown}} | null} block */
function blockText(block) {
  if (block?.type !== "diff") return plain(block?.content?.text ?? block);
  const marked = (/** @type {string} */ mark, /** @type {unknown} */ text) => plain(text) && plain(text).replace(/^/gm, mark);
  return [plain(block.path), marked("- ", block.oldText), marked("+ ", block.newText)].filter(Boolean).join("\n");
}

/** @param {unknown} value */
function plain(value) {
  if (typeof value === "string") return value;
  const json = JSON.stringify(value ?? {}, null, 2);
  return json === "{}" ? "" : json;
}

/** @param {Moment} moment @returns {View<Moment>} */
export function momentView(moment) {
  const [time, text] = [el("time", "", when(moment.time)), el("div", "text")];
  time.dateTime = time.title = moment.time;
  const node = el("li", "moment", el("span", "title", moment.title), time, text);
  if (moment.handoff !== undefined) node.append(el("details", "", el("summary", "", "What the agent was sent"), el("pre", "", moment.handoff)));
  return {
    node,
    update() {
      setText(text, moment.text);
      node.dataset.tone = moment.tone;
    },
  };
}
