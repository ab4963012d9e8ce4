// The form that changes a session's settings. It sends only what the user has changed.

/** @import {Api} from "../net/api.js" */
/** @import {Option, SessionInfo} from "../types.js" */
/** @import {Field} from "./dialog.js" */
import { ApiError } from "../net/api.js";
import { ask } from "./dialog.js";

/** @type {[string, string][]} */
export const policies = [
  ["PERMISSION_POLICY_ASK", "Ask me"],
  ["PERMISSION_POLICY_READS", "Allow reads, ask for the rest"],
  ["PERMISSION_POLICY_ALLOW", "Allow everything"],
  ["PERMISSION_POLICY_DENY", "Deny everything"],
];

/** @param {Api} api @param {SessionInfo} session */
export function changeSettings(api, session) {
  const { config = {}, catalog = {}, budget, labels = {}, rules } = session;
  const options = [...new Set([...(catalog.options ?? []).map(({ id = "" }) => id), ...Object.keys(config.options ?? {})])];
  const patterns = Object.entries(rules ?? {}).flatMap(([verdict, list]) => list.map((pattern) => ({ verdict, pattern })));
  /** @type {Field[]} */
  const fields = [
    optionField("model", "Model", config.model, catalog.model),
    optionField("mode", "Mode", config.mode, catalog.mode),
    ...options.map((id) => optionField(`option ${id}`, id, config.options?.[id], catalog.options?.find((option) => option.id === id))),
    { name: "permissions", label: "Permissions", value: session.permissions ?? policies[0][0], choices: policies },
    ...patterns.map(({ verdict, pattern }, at) => /** @type {Field} */ ({ name: `rule ${at}`, label: `Always ${verdict}: ${pattern}`, type: "checkbox", value: "yes" })),
    { name: "cost", label: "Budget in money", type: "number", value: String(budget?.cost || ""), hint: "none", half: true },
    { name: "tokens", label: "Budget in tokens", type: "number", value: String(Number(budget?.tokens) || ""), hint: "none", half: true },
    { name: "labels", label: "Labels", type: "lines", value: Object.entries(labels).map((pair) => pair.join("=")).join("\n"), hint: "KEY=VALUE, one on each line" },
    { name: "instructions", label: "Standing instructions", type: "lines", value: session.instructions?.replace(/\r\n?/g, "\n") },
  ];
  ask({ title: "Settings", fields, verb: "Save" }, async (values, key) => {
    /** @type {Record<string, string | undefined>} */
    const changed = Object.fromEntries(fields.filter(({ name, value = "" }) => values[name] !== value).map(({ name }) => [name, values[name]]));
    if (!Object.keys(changed).length) return;
    const { model, mode, permissions, cost, tokens, instructions } = changed;
    const wanted = changed.labels === undefined ? labels : parseLabels(changed.labels);
    await api.call("Set", {
      session: session.id, key, permissions, instructions,
      config: { model, mode, options: Object.fromEntries(options.flatMap((id) => (changed[`option ${id}`] ? [[id, changed[`option ${id}`]]] : []))) },
      unset: options.filter((id) => changed[`option ${id}`] === ""),
      removeRules: patterns.filter((_, at) => changed[`rule ${at}`] === "").map(({ pattern }) => pattern),
      budget: (cost ?? tokens) === undefined ? undefined : { cost: amount(cost), tokens: amount(tokens) },
      labels: Object.fromEntries(Object.entries(wanted).filter(([name, value]) => labels[name] !== value)),
      removeLabels: Object.keys(labels).filter((name) => !Object.hasOwn(wanted, name)),
    });
  });
}

/** An empty field is zero, which removes the bound. @param {string} [text] */
const amount = (text) => (text === undefined ? undefined : Number(text));

/**
 * Only a live agent says what it offers. Without that, the value is typed.
 * @param {string} name @param {string} label @param {string | undefined} value @param {Option} [offered] @returns {Field}
 */
function optionField(name, label, value = "", offered = {}) {
  const { values = [], choices = [], unlistedAllowed } = offered;
  const field = { name, label: offered.name || label, value, half: true };
  if (!values.length || unlistedAllowed) return { ...field, suggestions: values };
  return { ...field, choices: [...new Set([...values, value])].map((one) => [one, choices.find((choice) => choice.value === one)?.name || one]) };
}

/** @param {string} text @returns {Record<string, string>} */
function parseLabels(text) {
  return Object.fromEntries(text.split("\n").filter((line) => line.trim()).map((line) => {
    const equals = line.indexOf("=");
    if (equals < 1) throw new ApiError("invalid_argument", `The label "${line}" is not KEY=VALUE.`);
    return [line.slice(0, equals).trim(), line.slice(equals + 1)];
  }));
}
