// What a session is called, and how it stands.

/** @import {SessionInfo} from "../types.js" */
/** @import {Tone} from "./format.js" */
import { words } from "./format.js";

/** @typedef {"asking" | "failed" | "working" | "idle"} Group */

/** In the order of how much they need a person. @type {{group: Group, label: string, heading: string, tone: Tone}[]} */
export const groups = [
  { group: "asking", label: "Asking", heading: "Needs you", tone: "warn" },
  { group: "failed", label: "Failed", heading: "Failed", tone: "bad" },
  { group: "working", label: "Working", heading: "Working", tone: "busy" },
  { group: "idle", label: "Idle", heading: "Idle", tone: "" },
];

/** @param {SessionInfo} session @returns {{label: string, tone: Tone, group: Group, working: boolean}} */
export function stateOf(session) {
  const state = words(session.state);
  if (state === "asking") return { label: session.requests?.length ? "needs permission" : "needs an answer", tone: "warn", group: "asking", working: true };
  if (state === "failed") return { label: state, tone: "bad", group: "failed", working: false };
  if (state === "ready" || state === "parked") return { label: state, tone: state === "ready" ? "good" : "", group: "idle", working: false };
  return { label: state === "working" ? "background work" : state, tone: "busy", group: "working", working: true };
}

/** A session that was given no name has its id for one, and goes by its title. @param {SessionInfo} session */
export const nameOf = ({ id, name, title }) => (name === id ? title || `Session ${id.slice(-6)}` : name);

/** The title, unless it stands for the name already. @param {SessionInfo} session */
export const titleOf = ({ id, name, title = "" }) => (name === id ? "" : title);

/** The folder that the user knows, which for a worktree is the one that it was made from. @param {SessionInfo} session */
export const folderOf = ({ cwd = "", workspace }) => workspace?.worktree?.origin ?? cwd;
