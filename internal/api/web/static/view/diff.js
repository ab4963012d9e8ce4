// Builds diffs from the lines that the server has worked out.

/** @import {Diff, DiffLine, FileDiff, Rendered} from "../types.js" */
/** @import {Scene} from "./session.js" */
import { within } from "../model/calls.js";
import { count, counted, unmasked } from "../model/format.js";
import { asApiError } from "../net/api.js";
import { button, el, foldable } from "./dom.js";

const linesAtOnce = 400;
// Files are open from the start until they have this many lines together.
const openLines = 2000;
const kinds = { "+": "added", "-": "removed", " ": "same", "@": "part" };

/** What a tool call changes. @param {Diff[]} edits @param {Scene} scene */
export function editsView(edits, { renderer, info }) {
  // A request must be fit to judge even if the server cannot compare the texts.
  const whole = (/** @type {DiffLine["mark"]} */ mark, text = "") => (text ? text.split("\n").map((text) => ({ mark, text })) : []);
  return filesView(() => renderer.render({ edits }).then(({ files }) => ({
    files: files ?? edits.map(({ path = "", oldText, newText }) => ({ path, lines: [...whole("+", newText), ...whole("-", oldText)] })),
  })), info.cwd);
}

/** What a run changed, or with 0 the whole session. @param {Scene} scene @param {number} run */
export function changesView({ api, renderer, info }, run) {
  /** @type {() => Promise<{patch?: string}>} */
  const fetchPatch = () => api.call("Diff", { session: info.id, run });
  return filesView(() => fetchPatch().then(({ patch = "" }) => renderer.render({ patch }), (error) => ({ problem: asApiError(error).message })), "");
}

/** It is busy until it sends the event "read". @param {() => Promise<Rendered>} read @param {string} folder */
function filesView(read, folder) {
  const node = el("div", "diffs", el("p", "quiet", "Reading the changes…"));
  node.ariaBusy = "true";
  void read().then(({ files = [], problem }) => {
    let lines = 0;
    node.ariaBusy = null;
    node.replaceChildren(...files.map((file) => {
      const open = lines < openLines;
      lines += Math.min(file.lines?.length ?? 0, linesAtOnce) + 1;
      return fileView(file, folder, open);
    }));
    const retry = () => node.replaceWith(filesView(read, folder));
    if (problem) node.append(el("p", "error", `The changes could not be read: ${problem}`), el("p", "", button("Retry", retry)));
    else if (!files.length) node.append(el("p", "quiet", "Nothing has changed."));
    node.dispatchEvent(new Event("read", { bubbles: true }));
  });
  return node;
}

/** @param {FileDiff} file @param {string} folder @param {boolean} open */
function fileView({ path, note = "", lines = [] }, folder, open) {
  const tally = (/** @type {"+" | "-"} */ sign) => {
    const found = lines.filter(({ mark }) => mark === sign).length;
    return el("span", kinds[sign], found ? sign.replace("-", "−") + count(found) : "");
  };
  const name = el("span", "path", unmasked(within(path, folder)).replaceAll("\n", " ⏎ "));
  name.title = path;
  const heading = [name, el("span", "quiet", unmasked(note)), tally("+"), tally("-")];
  return open ? Object.assign(el("details", "diff", el("summary", "", ...heading), linesView(lines)), { open }) : foldable("diff", heading, () => linesView(lines));
}

/** @param {DiffLine[]} lines */
function linesView(lines) {
  const [list, others] = [el("div", "lines"), counterparts(lines)];
  const more = button("", () => add(), "plain repeats");
  const add = () => {
    const from = list.children.length;
    list.append(...lines.slice(from, from + linesAtOnce).map((line) => lineView(line, others.get(line))));
    more.textContent = `${counted(lines.length - list.children.length, "more line")}…`;
    more.hidden = list.children.length === lines.length;
  };
  add();
  return el("div", "", list, more);
}

/** Pairs the lines of each run of removals with those of an equally long run of additions after it. @param {DiffLine[]} lines */
function counterparts(lines) {
  /** @type {Map<DiffLine, string>} */
  const others = new Map();
  for (const { index, 1: removed, 2: added } of lines.map(({ mark }) => mark).join("").matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++) {
      const [before, after] = [lines[at], lines[at + removed.length]];
      others.set(before, after.text ?? "").set(after, before.text ?? "");
    }
  }
  return others;
}

/** @param {DiffLine} line @param {string | undefined} other The line that it replaces, or that replaces it. */
function lineView({ mark, text = "", number }, other) {
  const shown = (/** @type {string} */ text) => unmasked(text.replace(/\r$/, ""));
  const node = el(mark === "+" ? "ins" : mark === "-" ? "del" : "div", `line ${kinds[mark]}`, el("span", "", ...(other ? marked(shown(text), shown(other)) : [shown(text)])));
  if (number) node.dataset.number = String(number);
  return node;
}

/** Marks the words between what two lines start and end with. @param {string} text @param {string} other */
function marked(text, other) {
  const [own, others] = [text, other].map((line) => line.match(/[\p{L}\p{M}\p{N}_]+|[^]/gu) ?? []);
  const shorter = Math.min(own.length, others.length);
  let [start, end] = [0, 0];
  while (start < shorter && own[start] === others[start]) start++;
  while (end < shorter - start && own.at(-1 - end) === others.at(-1 - end)) end++;
  const [head, tail] = [own.slice(0, start).join(""), own.slice(own.length - end).join("")];
  return (head + tail).trim() ? [head, el("mark", "", own.slice(start, own.length - end).join("")), tail] : [text];
}
