/** @import {Api} from "../net/api.js" */
/** @import {SessionInfo} from "../types.js" */
/** @import {Field} from "./dialog.js" */
import { addressOf } from "../model/address.js";
import { folderOf } from "../model/session.js";
import { ask } from "./dialog.js";
import { policies } from "./settings.js";

const mostSuggestions = 500;

/**
 * The fields that choose an agent. A port is not told what is configured, so the suggestions are what other sessions use.
 * @param {SessionInfo[]} sessions @param {string} agent @returns {Field[]}
 */
export const agentFields = (sessions, agent) => [
  { name: "agent", label: "Agent", value: agent, hint: "claude, codex, gemini, demo…", suggestions: used(sessions, (s) => s.agent), half: true },
  { name: "profile", label: "Or profile", hint: "none", suggestions: used(sessions, (s) => s.profile), half: true },
  { name: "model", label: "Model", hint: "the default", suggestions: used(sessions, (s) => s.config?.model), half: true },
  { name: "mode", label: "Mode", hint: "the default", suggestions: used(sessions, (s) => s.config?.mode), half: true },
];

/** A profile names its own agent. @param {Record<string, string>} values */
export const chosenAgent = ({ agent, profile, model, mode }) => ({
  ...(profile.trim() ? { profile: profile.trim() } : { agent: agent.trim() }),
  config: { model: model.trim(), mode: mode.trim() },
});

/** @param {SessionInfo[]} sessions @param {(session: SessionInfo) => string | undefined} of */
const used = (sessions, of) => sessions.slice(0, mostSuggestions).flatMap((session) => of(session) || []);

/** @param {Api} api @param {SessionInfo[]} all @param {SessionInfo | undefined} open */
export function create(api, all, open) {
  const sessions = all.filter(({ parent }) => !parent).sort((a, b) => Date.parse(b.updateTime) - Date.parse(a.updateTime));
  const like = open ?? sessions.at(0);
  /** @type {Field[]} */
  const fields = [
    { name: "name", label: "Name", hint: "optional" },
    { name: "cwd", label: "Folder", value: like && folderOf(like), hint: "an absolute path on the server", suggestions: used(sessions, folderOf), required: true },
    ...agentFields(sessions, like?.agent ?? ""),
    { name: "permissions", label: "Permissions", choices: [["", "The default"], ...policies], half: true },
    { name: "files", label: "Files", choices: [["", "In the folder"], ["checkpoints", "In the folder, with checkpoints"], ["worktree", "In a worktree of its own"]], half: true },
    { name: "sandbox", label: "Confine the agent to its folder", type: "checkbox" },
  ];
  ask({ title: "New session", fields, verb: "Create" }, async (values, key) => {
    const { name, cwd, permissions, files, sandbox } = values;
    const workspace = files || sandbox ? { worktree: files === "worktree", checkpoints: files === "checkpoints", sandbox: Boolean(sandbox) } : undefined;
    /** @type {{session: SessionInfo}} */
    const { session } = await api.call("CreateSession", {
      name: name.trim(), cwd: cwd.trim(), ...chosenAgent(values), permissions: permissions || undefined, workspace, questions: "QUESTION_POLICY_LIKE_PERMISSIONS", key,
    });
    location.hash = addressOf(session.id);
  });
}
