// An agent that wants a login, describes its settings, and does what the last words of a prompt say.
import { randomUUID } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const update = (sessionId, sessionUpdate, fields) => send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
const say = (sessionId, text) => update(sessionId, "agent_message_chunk", { content: { type: "text", text } });
const waiting = new Map();
const ask = (id, method, params) => new Promise((resolve) => (waiting.set(id, resolve), send({ id, method, params })));

const values = { model: "s", fast: false };
const configOptions = () => [
  {
    id: "model", name: "Model", category: "model", type: "select", currentValue: values.model,
    options: [{ group: "ours", name: "Ours", options: [{ value: "s", name: "Small", description: "Quick" }] }],
  },
  { id: "fast", name: "Fast", description: "Costs more", type: "boolean", currentValue: values.fast },
];
const requestedSchema = {
  type: "object",
  required: ["store"],
  properties: {
    store: { type: "string", oneOf: [{ const: "pg", title: "PostgreSQL" }, { const: "lite", title: "SQLite" }] },
    copies: { type: "integer", minimum: 1, default: "two" },
    extras: { type: "array", items: { enum: ["logs", "<b>tls</b>"] } },
  },
};
const options = [{ optionId: "yes", name: "Yes", kind: "allow_once" }, { optionId: "all", name: "All edits", kind: "allow_always" }, { optionId: "no", name: "No", kind: "reject_once" }];

async function run(sessionId) {
  const toolCallId = randomUUID();
  update(sessionId, "tool_call", { toolCallId, title: "Terminal", kind: "execute", rawInput: { command: "make clean" } });
  const answer = await ask("run", "session/request_permission", { sessionId, toolCall: { toolCallId }, options });
  update(sessionId, "tool_call_update", { toolCallId, status: "completed" });
  say(sessionId, `Chosen: ${answer?.outcome.optionId}`);
}

const acts = {
  run,
  async question(sessionId) {
    const { action, content } = await ask("question", "elicitation/create", { sessionId, mode: "form", message: "Which store?", requestedSchema });
    say(sessionId, `Got ${action} ${Object.values(content ?? {}).join(" ")}`);
  },
  compact(sessionId) {
    update(sessionId, "compaction_update", { compactionId: "c", status: "in_progress", error: 7 });
    update(sessionId, "compaction_summary_chunk", { compactionId: "c", content: { type: "text", text: "So far" } });
    update(sessionId, "compaction_update", { compactionId: "c", status: "completed", summary: [{ type: "text", text: "So far" }, 7] });
    say(sessionId, "Done.");
  },
  // The test's signals say when to begin work outside a turn, and when to withdraw its request.
  later(sessionId) {
    process.once("SIGUSR2", () => {
      process.once("SIGUSR2", () => send({ method: "$/cancel_request", params: { requestId: "run" } }));
      say(sessionId, "Back at work.");
      void run(sessionId);
    });
    say(sessionId, String(process.pid));
  },
};

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    authMethods: [{ id: "sso", name: "Single sign-on", description: "Opens a browser" }, { id: "key", name: "A key" }, { id: "tty", name: "Terminal", type: "terminal" }],
    agentCapabilities: { sessionCapabilities: { additionalDirectories: {} } },
  }),
  authenticate: ({ methodId }) => writeFileSync(process.argv[2], methodId),
  "session/new"() {
    if (!existsSync(process.argv[2])) throw { code: -32000, message: "Authentication required" };
    return { sessionId: randomUUID(), configOptions: configOptions() };
  },
  "session/set_config_option"({ configId, value }) {
    values[configId] = value;
    return { configOptions: configOptions() };
  },
  async "session/prompt"({ sessionId, prompt }) {
    await acts[prompt.at(-1).text](sessionId);
    return { stopReason: "end_turn" };
  },
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) return waiting.get(id)?.(result);
  if (id === undefined) return;
  try {
    const result = (await methods[method]?.(params)) ?? {};
    send({ id, result });
    if (result.sessionId) {
      update(result.sessionId, "notice", { severity: "info", title: "Welcome" });
      update(result.sessionId, "available_commands_update", { availableCommands: [{ name: "review", description: "Review a change", input: { hint: "branch" } }] });
    }
  } catch ({ code = -32603, message }) {
    send({ id, error: { code, message } });
  }
});
