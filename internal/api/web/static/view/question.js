// The card of an open question.

/** @import {Question, QuestionField} from "../types.js" */
/** @import {Card} from "./cards.js" */
/** @import {Scene} from "./session.js" */
import { unmasked } from "../model/format.js";
import { asApiError } from "../net/api.js";
import { button, byId, el } from "./dom.js";
import { holder } from "./guard.js";

/**
 * The server alone judges an answer. Its refusal is shown in the card, which keeps what was entered.
 * @param {Question} question @param {Scene} scene @returns {Card}
 */
export function questionView({ id, text = "", fields = [] }, { api, info }) {
  const refusal = el("p", "error");
  refusal.role = "alert";
  const answer = (/** @type {object} */ given) => {
    const focused = document.activeElement;
    refusal.textContent = "";
    byId("dock").focus();
    api.call("Answer", { session: info.id, question: id, ...given }).catch((error) => {
      refusal.textContent = asApiError(error).message;
      if (focused instanceof HTMLElement && document.activeElement?.id === "dock") focused.focus();
    });
  };
  const views = fields.map((field, at) => fieldView(field, `question-${id}-${at}`));
  const actions = el("fieldset", "actions", el("button", "primary", "Answer"), button("Decline", () => answer({ decline: true })));
  const hold = holder(actions);
  const node = el("form", "card question",
    el("div", "body", el("p", "text", unmasked(text)), ...views.map((view) => view.node)),
    refusal,
    actions);
  node.onsubmit = (event) => {
    event.preventDefault();
    answer({ values: Object.fromEntries(views.map(({ name, value }) => [name, value()])) });
  };
  return { node, heading: el("h3", "", "The agent asks"), update: () => void (node.hidden && hold()) };
}

/**
 * A field's value is text, which the server reads as the field's type, or undefined if it was left empty.
 * @param {QuestionField} field @param {string} group
 * @returns {{node: Element, name: string, value: () => string | string[] | undefined}}
 */
function fieldView({ name = "", title, description, type, required, choices = type === "boolean" ? yesOrNo : [] }, group) {
  const label = unmasked(title ?? name);
  const node = el("fieldset", "", el("legend", "", label, el("span", "quiet", required ? "" : " (optional)")));
  if (description) node.append(el("p", "quiet", unmasked(description)));
  if (!choices.length) {
    const input = el("input");
    input.ariaLabel = label;
    node.append(input);
    return { node, name, value: () => input.value || undefined };
  }
  const boxes = choices.map(({ value = "", name: words = value, description: more = "" }) => {
    const box = Object.assign(el("input"), { type: type === "array" ? "checkbox" : "radio", name: group, value });
    node.append(el("label", "tick", box, unmasked(words), el("span", "quiet", unmasked(more))));
    return box;
  });
  const value = () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    return type === "array" && chosen.length ? chosen : chosen[0];
  };
  return { node, name, value };
}

const yesOrNo = [{ value: "true", name: "Yes" }, { value: "false", name: "No" }];
