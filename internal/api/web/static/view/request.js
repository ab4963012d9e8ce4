// The card of an open permission request.

/** @import {PermissionOption, Request} from "../types.js" */
/** @import {Card} from "./cards.js" */
/** @import {Scene} from "./session.js" */
import { unmasked } from "../model/format.js";
import { kindIcon, substance, substanceView } from "./call.js";
import { button, el } from "./dom.js";
import { holder, readingMs } from "./guard.js";

const answers = [
  { kind: "allow_once", label: "Allow" },
  { kind: "reject_once", label: "Deny" },
  { kind: "allow_always", label: "Always allow" },
  { kind: "reject_always", label: "Always deny" },
];

/** @type {Record<string, string>} */
const headings = { execute: "Run this command?", edit: "Make this edit?", read: "Read this?", delete: "Delete this?", move: "Move this?", fetch: "Fetch this?" };

/** @param {Request} request @param {Scene} scene @returns {Card} */
export function requestView({ id, options = [] }, scene) {
  const always = Object.assign(el("input"), { type: "checkbox" });
  const remember = el("label", "tick", always, "Remember");
  remember.title = "Store a rule that gives this answer to exactly this request from now on";
  const answer = (/** @type {object} */ choice) => void scene.act("Permit", { request: id, always: always.checked, ...choice });
  const actions = el("fieldset", "actions", ...optionButtons(options, answer), remember);
  const [heading, body, changed] = [el("h3"), el("div", "body"), el("p", "changed")];
  const node = el("section", "card request", body, changed, actions);
  const hold = holder(actions);
  let shown = "";
  // What cannot be seen yet can only be denied.
  const awaitChanges = () => {
    const reading = body.querySelector(".diffs[aria-busy]") !== null;
    for (const choice of actions.querySelectorAll("button")) choice.disabled = reading && !choice.classList.contains("denies");
  };
  body.addEventListener("read", () => setTimeout(awaitChanges, readingMs));
  return {
    node,
    heading,
    update({ request }) {
      const call = request?.toolCall ?? {};
      const { kind = "", title = "", command, diffs, plan } = call;
      if (node.hidden) hold();
      // With a command, a diff or a plan to go by, the title is only the agent's word for it.
      const caption = command || diffs || plan ? "" : title;
      const now = substance(call) + caption;
      if (now === shown) return;
      if (shown) changed.textContent = "The agent has changed this since it asked.";
      shown = now;
      hold();
      const question = plan ? "Go ahead with this plan?" : command ? headings.execute : diffs ? headings.edit : Object.hasOwn(headings, kind) ? headings[kind] : "Allow this?";
      heading.replaceChildren(kindIcon(kind), question);
      body.replaceChildren(...(caption ? [el("p", "title", unmasked(caption))] : []), ...substanceView(call, scene));
      awaitChanges();
    },
  };
}

/**
 * Each button starts with our word for what it does: an agent words its own options, and could call one that allows "Deny".
 * @param {PermissionOption[]} options @param {(choice: object) => void} answer
 */
function optionButtons(options, answer) {
  const make = (/** @type {PermissionOption} */ { id: optionId, name = "" }, /** @type {string} */ label, /** @type {boolean} */ named, className = "") => {
    const node = button(label, () => answer({ optionId }), className);
    if (named && name.toLowerCase() !== label.toLowerCase()) node.append(" ", el("span", "own", unmasked(name || (optionId ?? ""))));
    node.title = name;
    return node;
  };
  const buttons = answers.flatMap(({ kind, label }) => {
    const alike = options.filter((option) => option.kind === kind);
    if (kind === "reject_once" && !alike.length) return button(label, () => answer({ allow: false }), "denies");
    // Only its name says how far an "always" goes.
    return alike.map((option, at) => make(option, label, alike.length > 1 || kind.endsWith("always"), kind.startsWith("reject") ? "denies" : kind === "allow_once" && !at ? "primary" : ""));
  });
  return [...buttons, ...options.filter(({ kind }) => !answers.some((known) => known.kind === kind)).map((option) => make(option, "Choose", true))];
}
