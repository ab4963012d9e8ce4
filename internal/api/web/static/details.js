// A session's settings and its use of context.

/** @import {SessionInfo, Usage} from "./types.js" */
import { byId, el, keyedList } from "./dom.js";
import { count, settingPairs, words } from "./format.js";

const drawSettings = keyedList(
  byId("settings"),
  (/** @type {[string, string]} */ pair) => JSON.stringify(pair),
  ([name, value]) => ({ node: el("div", "", el("dt", "", name), el("dd", "", value)) }),
);

/** @param {SessionInfo} session */
export function showDetails(session) {
  const labels = Object.entries(session.labels ?? {}).map((pair) => pair.join("="));
  /** @type {[string, string][]} */
  const pairs = [
    ["agent", session.agent],
    ["profile", session.profile ?? ""],
    ...settingPairs(session.config),
    ["permissions", words(session.permissions)],
    ["folder", session.cwd],
    ["branch", session.workspace?.worktree?.branch ?? ""],
    ["sandbox", session.workspace?.sandbox ? "yes" : ""],
    ["labels", labels.join(", ")],
    ["node", session.node ?? ""],
  ];
  drawSettings(pairs.filter(([, value]) => value));
  showUsage(session.usage);
}

/** @param {Usage | undefined} usage */
function showUsage(usage) {
  const [used, size] = [Number(usage?.used ?? 0), Number(usage?.window ?? 0)];
  const bar = byId("context", HTMLProgressElement);
  bar.hidden = !size;
  bar.value = size && used / size;
  bar.dataset.tone = used > 0.8 * size ? "warn" : "busy";
  let text = size ? `${count(used)} of ${count(size)} tokens (${Math.round((100 * used) / size)}%)` : `${count(used)} tokens`;
  if (usage?.cost) text += `, ${Number(usage.cost).toFixed(2)} ${usage.currency ?? ""}`;
  byId("usage").textContent = usage ? text : "The agent has not reported it.";
}
