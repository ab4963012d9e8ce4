/** @import {Moment} from "../model/timeline.js" */
/** @import {PlanStep, SessionInfo, Usage} from "../types.js" */
/** @import {View} from "./dom.js" */
/** @import {Scene} from "./session.js" */
import { addressOf } from "../model/address.js";
import { count, counted, dotted, money, settingPairs, spent, when, words } from "../model/format.js";
import { nameOf, stateOf } from "../model/session.js";
import { byId, el, foldable, keyedList, link, setText } from "./dom.js";
import { stepsView } from "./items.js";

const mostMoments = 100;

/** The side panel: settings, context, spend, the plan, the family, and the timeline with its newest first. */
export class Details {
  #scene;
  /** @type {PlanStep[] | undefined} */
  #steps;
  #drawSettings = keyedList(byId("settings"), (/** @type {[string, string]} */ pair) => JSON.stringify(pair),
    ([name, value]) => ({ node: el("div", "", el("dt", "", name.replaceAll("_", " ")), el("dd", "", value)) }));
  #drawFamily = keyedList(byId("family"), (/** @type {SessionInfo} */ { id }) => id, (first) => relativeView(first, this.#scene.info));
  #drawTimeline = keyedList(byId("timeline"), (/** @type {Moment} */ { key, title, time }) => `${key} ${title} ${time}`, momentView);

  /** @param {Scene} scene */
  constructor(scene) {
    this.#scene = scene;
  }

  show() {
    const { info, board, feed: { tail } } = this.#scene;
    this.#drawSettings(facts(info).filter(([, value]) => value));
    showUsage(info.usage);
    setText(byId("spend"), spent(info.spend) || "Nothing reported.");
    const { cost, tokens } = info.budget ?? {};
    const budget = dotted(Number(tokens) > 0 && counted(tokens, "token"), Boolean(cost) && money(Number(cost), info.spend?.currency));
    setText(byId("budget"), budget && `Budget: ${budget}`);

    const steps = tail?.transcript.steps;
    byId("plan-section").hidden = !steps?.length;
    if (steps !== this.#steps) byId("plan").replaceChildren(stepsView((this.#steps = steps) ?? []));
    const family = [info.parent ?? [], info.children ?? []].flat().flatMap(({ id }) => board.sessions?.get(id) ?? []);
    byId("family-section").hidden = !family.length;
    this.#drawFamily(family);
    byId("timeline-section").hidden = !tail?.timeline.items.length;
    this.#drawTimeline(tail?.timeline.items.slice(-mostMoments).reverse() ?? []);
  }
}

/** @param {SessionInfo} session @returns {[string, string][]} */
const facts = (session) => [
  ["agent", session.agent],
  ["profile", session.profile ?? ""],
  ...settingPairs(session.config),
  ["permissions", words(session.permissions)],
  ["always allow", session.rules?.allow?.join("\n") ?? ""],
  ["always deny", session.rules?.deny?.join("\n") ?? ""],
  ["folder", session.cwd],
  ["branch", session.workspace?.worktree?.branch ?? ""],
  ["sandbox", session.workspace?.sandbox ? "yes" : ""],
  ["labels", Object.entries(session.labels ?? {}).map((pair) => pair.join("=")).join("\n")],
  ["node", session.node ?? ""],
];

/** @param {Usage | undefined} usage */
function showUsage(usage) {
  const [used, size] = [Number(usage?.used ?? 0), Number(usage?.window ?? 0)];
  const bar = byId("context", HTMLProgressElement);
  bar.hidden = !size;
  bar.value = size && used / size;
  bar.dataset.tone = used > 0.8 * size ? "warn" : "busy";
  setText(byId("usage"), size ? `${count(used)} of ${count(size)} tokens (${Math.round((100 * used) / size)}%)` : used ? counted(used, "token") : "Nothing reported.");
}

/** @param {SessionInfo} relative @param {SessionInfo} of @returns {View<SessionInfo>} */
function relativeView({ id }, of) {
  const [name, state] = [link(addressOf(id)), el("span", "state")];
  return {
    node: el("li", "", el("span", "quiet", id === of.parent?.id ? "parent" : "child"), name, state),
    update(session) {
      setText(name, nameOf(session));
      setText(state, stateOf(session).label);
      state.dataset.tone = stateOf(session).tone;
    },
  };
}

/** @param {Moment} first @returns {View<Moment>} */
function momentView({ title, time, handoff }) {
  const [clock, text] = [el("time", "", when(time)), el("div", "text")];
  clock.dateTime = clock.title = time;
  const node = el("li", "moment", el("span", "title", title), clock, text);
  if (handoff !== undefined) node.append(foldable("", ["What the agent was sent"], () => el("pre", "", handoff)));
  return {
    node,
    update(moment) {
      setText(text, moment.text);
      node.dataset.tone = moment.tone;
    },
  };
}
