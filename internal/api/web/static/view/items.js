// How the items of the transcript look.

/** @import {Item} from "../model/transcript.js" */
/** @import {PlanStep} from "../types.js" */
/** @import {View} from "./dom.js" */
/** @import {Scene} from "./session.js" */
import { addressOf } from "../model/address.js";
import { counted, dotted, lasted, spent, unmasked, when } from "../model/format.js";
import { toolView } from "./call.js";
import { fork, rewind } from "./commands.js";
import { changesView } from "./diff.js";
import { button, el, foldable, icon, link, setText } from "./dom.js";
import { imageView } from "./image.js";
import { markdownView } from "./markdown.js";

const namedFiles = 3;

/** @type {Record<Item["kind"], (item: Item, scene: Scene) => View<Item>>} */
const views = { user: userView, agent: agentView, thought: thoughtView, tool: toolView, plan: planView, notice: noticeView, check: noticeView, boundary: noticeView, turn: turnView };

/** @param {Item} first @param {Scene} scene @returns {View<Item>} */
export function itemView(first, scene) {
  const { node: content, update } = views[first.kind](first, scene);
  const mark = el("span", "unseen");
  const node = el("li", first.kind, mark, content);
  const speaker = first.continued ? "" : ({ user: "You: ", agent: "Agent: " }[/** @type {string} */ (first.kind)] ?? "");
  node.classList.toggle("continued", Boolean(first.continued));
  return {
    node,
    update(item) {
      update?.(item);
      // As the API's Rewind defines it.
      const rewound = Boolean(scene.info.rewinds?.some(({ run, firstSeq, seq }) => item.seq < Number(seq) && (item.seq >= Number(firstSeq) || item.run >= Number(run))));
      node.classList.toggle("rewound", rewound);
      setText(mark, rewound ? `Rewound: ${speaker}` : speaker);
      if (item.tone) node.dataset.tone = item.tone;
    },
  };
}

/** @param {Item} item */
function userView({ text, images = [], label, time }) {
  const node = el("div", "bubble", ...(label ? [el("p", "label", label)] : []), ...images.map(imageView), el("div", "text", text));
  node.title = when(time);
  return { node };
}

/** @param {Item} item @param {Scene} scene @returns {View<Item>} */
function agentView({ images }, { renderer }) {
  if (images) return { node: el("div", "", ...images.map(imageView)) };
  const { node, show } = markdownView(renderer);
  return { node, update: ({ text }) => show(text) };
}

/** @param {Item} item @param {Scene} scene @returns {View<Item>} */
function thoughtView(item, scene) {
  const [{ node: text, update }, start] = [agentView(item, scene), el("span", "title")];
  const node = el("details", "", el("summary", "", el("span", "", "Reasoning"), start), text);
  node.ontoggle = () => update?.(item);
  return {
    node,
    update(now) {
      item = now;
      setText(start, now.text.slice(0, 200).trim().split("\n")[0].replaceAll("**", ""));
      if (node.open) update?.(now);
    },
  };
}

/** @param {PlanStep[]} steps */
export const stepsView = (steps) => el("ol", "steps", ...steps.map(({ text = "", status = "pending" }) => {
  const step = el("li", "", el("span", "mark", ...(status === "completed" ? [icon("tick")] : [])), el("span", "unseen", `${status.replace("_", " ")}: `), text);
  step.dataset.status = status;
  return step;
}));

/** @returns {View<Item>} */
function planView() {
  const node = el("div");
  /** @type {Item["steps"]} */
  let shown;
  return {
    node,
    update({ steps = [] }) {
      if (steps === shown) return;
      shown = steps;
      node.replaceChildren(el("h3", "", `Plan · ${steps.filter(({ status }) => status === "completed").length} of ${steps.length}`), stepsView(steps));
    },
  };
}

/** @param {Item} item */
function noticeView({ kind, text, tone, detail, session }) {
  const heading = [...(kind === "check" ? [icon(tone === "good" ? "tick" : "cross")] : []), el("span", "text", text)];
  const line = detail ? foldable("", heading, () => el("pre", "", detail)) : el("p", "", ...heading);
  if (line instanceof HTMLDetailsElement) line.open = kind === "check" && tone === "bad";
  return { node: el("div", "", line, ...(session ? [link(addressOf(session), kind === "boundary" ? "Open the source" : "Open")] : [])) };
}

/** The end of a turn: what it changed and took, and what can be done from there. @param {Item} item @param {Scene} scene @returns {View<Item>} */
function turnView({ run, time }, scene) {
  const facts = el("span", "facts");
  const node = el("div", "", el("p", "footer", facts,
    button("Fork", () => fork(scene.api, scene.info, run), "plain"),
    button("Rewind", () => rewind(scene.api, scene.info, run), "plain when-idle")));
  return {
    node,
    update({ turn }) {
      setText(facts, dotted(when(time), lasted(Number(turn?.ms)), spent(turn?.spend)));
      const { changes = [], omitted = 0 } = turn?.files ?? {};
      if (!changes.length || node.querySelector(".changes")) return;
      const names = changes.slice(0, namedFiles).map(({ path = "" }) => unmasked(path)).join(", ") + (changes.length > namedFiles ? ", …" : "");
      const heading = [icon("diff"), el("span", "", `${counted(changes.length + Number(omitted), "file")} changed`), el("span", "title", names)];
      node.prepend(foldable("changes", heading, () => changesView(scene, run)));
    },
  };
}
