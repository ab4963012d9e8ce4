// Which sessions the list shows, and in what order.

/** @import {SessionInfo} from "../types.js" */
/** @import {Group} from "./session.js" */
import { folderOf, groups, nameOf, stateOf } from "./session.js";

/** @typedef {{words: string[], labels: [string, string][]}} Query */
/** @typedef {{session: SessionInfo, depth: number, section: Group}} Row */

/** Each KEY=VALUE is a label, and the rest are words. Double quotes keep spaces. @param {string} text @returns {Query} */
export function parseQuery(text) {
  /** @type {Query} */
  const query = { words: [], labels: [] };
  for (const [written] of text.matchAll(/(?:"[^"]*"?|[^\s"])+/g)) {
    const [term, equals] = [written.replaceAll('"', ""), written.replaceAll('"', "").indexOf("=")];
    if (equals > 0 && !/^".*=.*"$/.test(written)) query.labels.push([term.slice(0, equals), term.slice(equals + 1)]);
    else if (term) query.words.push(term.toLowerCase());
  }
  return query;
}

/** @param {SessionInfo} session @param {Query} query */
function matches(session, { words, labels }) {
  if (!labels.every(([key, value]) => session.labels?.[key] === value)) return false;
  if (!words.length) return true;
  const text = [nameOf(session), session.title, session.agent, session.profile, folderOf(session), ...Object.values(session.labels ?? {})].join("\n").toLowerCase();
  return words.every((word) => text.includes(word) || word === session.id);
}

/**
 * Puts those that need a person first, and each child under its parent.
 * @param {Iterable<SessionInfo>} sessions @param {Query} query @param {Group | undefined} only
 * @returns {{rows: Row[], counts: Record<Group, number>}} The counts are of all that match the query, in any state.
 */
export function arrange(sessions, query, only) {
  const counts = { asking: 0, failed: 0, working: 0, idle: 0 };
  /** @type {Map<string, Member>} */
  const shown = new Map();
  for (const session of sessions) {
    if (!matches(session, query)) continue;
    const { group } = stateOf(session);
    counts[group]++;
    if (!only || group === only) shown.set(session.id, { session, group, children: [], time: timeOf(session, group) });
  }
  /** @type {Member[]} */
  const roots = [];
  for (const member of shown.values()) (shown.get(member.session.parent?.id ?? "")?.children ?? roots).push(member);

  /** @type {Row[]} */
  const rows = [];
  const add = (/** @type {Member} */ { session, children }, /** @type {number} */ depth, /** @type {Group} */ section) => {
    rows.push({ session, depth, section });
    for (const child of children.sort(newestFirst)) add(child, depth + 1, section);
  };
  const sections = Map.groupBy(roots, sectionOf);
  for (const { group } of groups) for (const root of sections.get(group)?.sort(newestFirst) ?? []) add(root, 0, group);
  return { rows, counts };
}

/** @typedef {{session: SessionInfo, group: Group, children: Member[], time: number}} Member */

/** A child that asks needs a person. One that has failed is its parent's to deal with. @param {Member} member @returns {Group} */
const sectionOf = ({ group, children }) => (children.some((child) => sectionOf(child) === "asking") ? "asking" : group);

/** A session at work changes all the time, and would not keep still under the pointer. @param {SessionInfo} session @param {Group} group */
const timeOf = ({ createTime, updateTime }, group) => Date.parse(group === "working" ? createTime : updateTime) || 0;

/** @param {Member} a @param {Member} b */
const newestFirst = (a, b) => b.time - a.time || (a.session.name < b.session.name ? -1 : 1);
