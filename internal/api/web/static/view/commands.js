// What the user can do to a session as a whole. Each asks first.

/** @import {Api} from "../net/api.js" */
/** @import {SessionInfo} from "../types.js" */
/** @import {Field} from "./dialog.js" */
import { addressOf } from "../model/address.js";
import { counted } from "../model/format.js";
import { nameOf } from "../model/session.js";
import { agentFields, chosenAgent } from "./create.js";
import { ask } from "./dialog.js";
import { notify } from "./notice.js";

/** @param {Api} api @param {SessionInfo} session */
export function rename(api, { id, name }) {
  const fields = [{ name: "name", label: "Name", value: name === id ? "" : name, required: true }];
  ask({ title: "Rename", fields, verb: "Rename" }, ({ name }, key) => api.call("Rename", { session: id, name: name.trim(), key }));
}

/** @param {Api} api @param {SessionInfo} session @param {SessionInfo[]} others */
export function switchAgent(api, { id }, others) {
  const text = "The conversation goes with it, by a handoff.";
  ask({ title: "Switch to another agent", text, fields: agentFields(others, ""), verb: "Switch" },
    (values, key) => api.call("Switch", { session: id, ...chosenAgent(values), key }));
}

/** @param {Api} api @param {SessionInfo} session @param {number} [run] The last to take over. */
export function fork(api, { id }, run) {
  const text = `A new session gets the settings, and the conversation ${run ? "to the end of this turn" : "so far"}.`;
  ask({ title: "Fork", text, fields: [{ name: "name", label: "Name", hint: "optional" }], verb: "Fork" }, async ({ name }, key) => {
    /** @type {{session: SessionInfo}} */
    const { session } = await api.call("Fork", { session: id, name: name.trim(), run, key });
    location.hash = addressOf(session.id);
  });
}

/** @param {Api} api @param {SessionInfo} session @param {number} run The first to take back. */
export function rewind(api, { id, workspace }, run) {
  const checkpoints = Boolean(workspace?.checkpoints);
  const text = `This turn and all later ones are taken back, and no agent sees them again. ${
    checkpoints ? "The files that they changed go back too." : "The session takes no checkpoints, so the files stay as they are."}`;
  /** @type {Field[]} */
  const fields = checkpoints ? [
    { name: "keep", label: "Keep the files as they are", type: "checkbox" },
    { name: "force", label: "Overwrite files that were edited since", type: "checkbox" },
  ] : [];
  ask({ title: "Rewind to before this turn?", text, fields, verb: "Rewind", danger: true }, async ({ keep, force }, key) => {
    /** @type {{left?: string[]}} */
    const { left } = await api.call("Rewind", { session: id, run, keepFiles: !checkpoints || Boolean(keep), force: Boolean(force), key });
    if (left) notify(`${counted(left.length, "file")} left alone, as ignored or in the way: ${left.join(", ")}`, "warn");
  });
}

/** @param {Api} api @param {SessionInfo} session */
export function reset(api, { id }) {
  const text = "The agent forgets the conversation and keeps its settings. The transcript stays here.";
  ask({ title: "Reset the context?", text, verb: "Reset" }, (_, key) => api.call("Reset", { session: id, key }));
}

/** @param {Api} api @param {SessionInfo} session */
export function remove(api, session) {
  const text = `Its runs are stopped and its conversation is removed for good.${session.workspace?.worktree ? " Its worktree is removed too, and its work is kept on its branch." : ""}`;
  ask({ title: `Delete ${nameOf(session)}?`, text, verb: "Delete", danger: true }, async (_, key) => {
    /** @type {{branch?: string, moved?: string[]}} */
    const { branch, moved } = await api.call("DeleteSession", { session: session.id, key });
    location.hash = "";
    if (branch) notify(`Its work is on the branch ${branch}.${moved ? ` Repositories inside it were moved to: ${moved.join(", ")}` : ""}`);
  });
}
