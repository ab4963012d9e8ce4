// How the entries of the transcript and of the timeline look.

/** @import {View} from "./dom.js" */
/** @import {Item} from "./transcript.js" */
/** @import {Moment} from "./timeline.js" */
import { describe } from "./calls.js";
import { el, setText } from "./dom.js";
import { unmasked, when } from "./format.js";

/** @param {Item} item @returns {View<Item>} */
export function itemView(item) {
  const { node, update } = item.kind === "tool" ? toolView(item) : textView(item);
  return {
    node,
    update() {
      update?.(item);
      if (!item.rewound || node.classList.contains("rewound")) return;
      node.classList.add("rewound");
      node.prepend(el("span", "unseen", "Rewound: "));
    },
  };
}

/** @param {Item} item @returns {View<Item>} */
function textView(item) {
  const text = el("div", "text");
  const speaker = { user: "You: ", agent: "Agent: ", plan: "Plan: " }[/** @type {string} */ (item.kind)];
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
  /** @type {Item["call"]} */
  let described;
  const update = () => {
    // Some agents call a command that failed "completed".
    const state = item.call?.exitCode ? "failed" : (item.call?.status ?? "pending");
    setText(kind, item.call?.kind ?? "tool");
    setText(title, unmasked(item.text));
    setText(status, state.replace("_", " "));
    status.dataset.tone = state === "completed" ? "good" : state === "failed" ? "bad" : state === "unfinished" ? "" : "busy";
    if (details.open && described !== item.call) setText(body, describe((described = item.call) ?? {}) || unmasked(item.text));
  };
  details.ontoggle = update;
  return { node: el("li", "tool", details), update };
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
