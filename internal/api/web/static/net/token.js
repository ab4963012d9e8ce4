// The token is kept for a tab's life, and never in the browser's lasting storage: another program
// may have this port tomorrow. A new tab gets it from one that is open.

import { recall, remember } from "./storage.js";

const tabs = new BroadcastChannel("agentruntime-token");
let current = recall("token");

/** Takes a token out of the address, so that it is in no bookmark, screenshot or copied link. */
export function takeToken() {
  if (!location.hash.startsWith("#token=")) return "";
  const written = location.hash.slice("#token=".length);
  history.replaceState(null, "", location.pathname);
  try {
    return decodeURIComponent(written);
  } catch {
    return written;
  }
}

export const savedToken = () => current;

/** @param {string} token */
export function saveToken(token) {
  remember("token", (current = token));
  if (token) tabs.postMessage(token);
}

/**
 * Answers other tabs, and asks them if this one has no token. An empty message is such a question.
 * @param {(token: string) => void} offered is called with a token that comes while this tab has none.
 */
export function shareToken(offered) {
  tabs.onmessage = ({ data }) => {
    if (!data && current) tabs.postMessage(current);
    else if (data && !current) offered(String(data));
  };
  if (!current) tabs.postMessage("");
}
