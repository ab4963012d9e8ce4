import { asApiError, newKey } from "../net/api.js";
import { button, byId, el, iconButton } from "./dom.js";
import { complain, notify } from "./notice.js";

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {string} [value] Of a checkbox, any text ticks it.
 * @property {"text" | "lines" | "number" | "checkbox"} [type]
 * @property {[value: string, label: string][]} [choices] The only values that it takes.
 * @property {string[]} [suggestions]
 * @property {string} [hint] Shown while it is empty.
 * @property {boolean} [required]
 * @property {boolean} [half] Whether it shares its row.
 */

/** @param {string} className @param {string} title @param {...Node} children */
export function openDialog(className, title, ...children) {
  const dialog = el("dialog", className, el("h2", "", title), ...children, iconButton("cross", "Close", () => dialog.close()));
  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  byId("app").append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * Shows a form, which stays open with its values and the error for as long as submit fails.
 * @param {{title: string, text?: string, fields?: Field[], verb: string, danger?: boolean}} form
 * @param {(values: Record<string, string>, key: string) => Promise<unknown>} submit The key is the same while the values are.
 */
export function ask({ title, text, fields = [], verb, danger }, submit) {
  const views = fields.map(fieldView);
  const [refusal, confirm] = [el("p", "error"), el("button", danger ? "danger" : "primary", verb)];
  refusal.role = "alert";
  const form = el("form", "", el("div", "fields", ...(text ? [el("p", "", text)] : []), ...views.map(({ node }) => node)), refusal,
    el("p", "actions", button("Cancel", () => dialog.close()), confirm));
  const dialog = openDialog("", title, form);
  notify("");

  let key = newKey();
  form.oninput = () => (key = newKey());
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaBusy) return;
    [confirm.ariaBusy, refusal.textContent] = ["true", ""];
    try {
      await submit(Object.fromEntries(views.map(({ value }, at) => [fields[at].name, value()])), key);
      dialog.close();
    } catch (error) {
      if (dialog.open) refusal.textContent = asApiError(error).message;
      else complain(error);
    }
    confirm.ariaBusy = null;
  };
}

/** @param {Field} field @param {number} at @returns {{node: Element, value: () => string}} */
function fieldView({ name, label, value = "", type = "text", choices, suggestions, hint = "", required = false, half }, at) {
  if (type === "checkbox") {
    const box = Object.assign(el("input"), { type, name, checked: Boolean(value) });
    return { node: el("label", "tick", box, label), value: () => (box.checked ? "yes" : "") };
  }
  const control = choices ? el("select", "", ...choices.map(([value, label]) => new Option(label, value)))
    : type === "lines" ? Object.assign(el("textarea"), { placeholder: hint, rows: 2 })
    : Object.assign(el("input"), { type, placeholder: hint, autocomplete: "off", autocapitalize: "none", spellcheck: false, min: "0", step: "any" });
  Object.assign(control, { name, value, required });
  if (at === 0 && control instanceof HTMLInputElement) queueMicrotask(() => control.select());
  const node = el("label", half ? "half" : "", el("span", "", label), control);
  if (suggestions?.length) {
    node.append(Object.assign(el("datalist", "", ...[...new Set(suggestions)].map((text) => new Option(text))), { id: `suggestions-${at}` }));
    control.setAttribute("list", `suggestions-${at}`);
  }
  return { node, value: () => control.value };
}
