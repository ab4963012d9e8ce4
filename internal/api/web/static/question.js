// The card of an open question.

/** @import {Question, QuestionField} from "./types.js" */
import { asApiError } from "./api.js";
import { button, el } from "./dom.js";
import { unmasked } from "./format.js";

/**
 * The server alone judges an answer. Its refusal is shown in the card, which keeps what was entered.
 * @param {Question} question @param {(answer: {values?: object, decline?: boolean}) => Promise<unknown>} send
 */
export function questionView({ id, text = "", fields = [] }, send) {
  const refusal = el("p", "error");
  refusal.role = "alert";
  const answer = (/** @type {Parameters<typeof send>[0]} */ given) => {
    refusal.textContent = "";
    send(given).catch((error) => {
      refusal.textContent = asApiError(error).message;
      refusal.parentElement?.lastElementChild?.scrollIntoView({ block: "nearest" });
    });
  };
  const views = fields.map((field, at) => fieldView(field, `question-${id}-${at}`));
  const node = el("form", "request question",
    el("h3", "", "The agent asks a question"),
    el("p", "text", unmasked(text)),
    ...views.map((view) => view.node),
    refusal,
    el("p", "actions", el("button", "primary", "Answer"), button("Decline", (click) => click.detail < 2 && answer({ decline: true }))));
  node.onsubmit = (event) => {
    event.preventDefault();
    answer({ values: Object.fromEntries(views.map(({ name, value }) => [name, value()])) });
  };
  return { node };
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
    return { node, name, value: () => input.value.toWellFormed() || undefined };
  }
  const boxes = choices.map(({ value = "", name: words = value, description: more = "" }) => {
    const box = Object.assign(el("input"), { type: type === "array" ? "checkbox" : "radio", name: group, value });
    node.append(el("label", "", box, unmasked(words), el("span", "quiet", unmasked(more))));
    return box;
  });
  const value = () => {
    const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
    return type === "array" && chosen.length ? chosen : chosen[0];
  };
  return { node, name, value };
}

const yesOrNo = [{ value: "true", name: "Yes" }, { value: "false", name: "No" }];
