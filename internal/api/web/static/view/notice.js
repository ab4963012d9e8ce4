// The one place for what came of an action that has no place of its own.

import { asApiError } from "../net/api.js";
import { byId } from "./dom.js";

let outage = false;

/** With no text, it takes the notice away. @param {string} text @param {import("../model/format.js").Tone} [tone] */
export function notify(text, tone = "") {
  outage = false;
  byId("notice").hidden = !text;
  byId("notice").dataset.tone = tone;
  byId("problem").textContent = text;
}

/** @param {unknown} error */
export function complain(error) {
  const { code, message } = asApiError(error);
  notify(message, "bad");
  outage = code === "offline" || code === "unavailable";
}

/** Is for when the server is back. */
export function forgetOutage() {
  if (outage) notify("");
}

byId("dismiss").onclick = () => notify("");
