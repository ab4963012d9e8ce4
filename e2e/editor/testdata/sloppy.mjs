// An agent that uses every corner of the protocol, and gets much of it slightly wrong.
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";

const send = (frame) => console.log(JSON.stringify({ jsonrpc: "2.0", ...frame }));
const update = (sessionId, sessionUpdate, fields) =>
  send({ method: "session/update", params: { sessionId, update: { sessionUpdate, ...fields } } });
const text = (words) => ({ content: { type: "text", text: words } });
const options = (fast) => [{ id: "fast", type: "boolean", currentValue: fast }];
const settings = {
  modes: { currentModeId: "ask", availableModes: [{ id: "ask" }, { id: "plan" }] },
  models: { currentModelId: "a", availableModels: [{ modelId: "a" }, { modelId: "b" }] },
  configOptions: options(false),
};

let answered;

async function prompt({ sessionId, prompt }) {
  const say = (kind, fields) => update(sessionId, kind, fields);
  if (prompt.at(-1).text === "Briefly.") {
    say("agent_message_chunk", text("Yes."));
    return { stopReason: "end_turn" };
  }
  send({ id: "own", method: "sloppy/request" });
  say("agent_thought_chunk", text("Hm."));
  say("agent_message_chunk", { content: { type: "image", data: "AQID" } });
  say("agent_message_chunk", { content: { type: "audio", data: "AAEC", mimeType: "audio/wav" } });
  say("agent_message_chunk", { content: { type: "resource_link", uri: "file:///a" } });
  say("agent_message_chunk", { content: { type: "hologram" } });
  say("plan", { entries: [{ content: "Test", priority: "urgent" }, 7] });
  say("usage_update", { used: 10.5, size: 1e6, cost: { amount: 0.25, currency: "USD" } });
  say("session_info_update", { title: "All of it", updatedAt: 7 });
  say("novelty", {});
  say("tool_call", { toolCallId: "1", kind: "magic", status: "waiting", content: null, locations: [{ path: "/a", line: -1 }, { line: 2 }] });
  say("tool_call_update", { toolCallId: "1", content: [{ type: "terminal" }, { type: "diff", path: "/a" }, { type: "content", content: "bare" }], rawOutput: [1] });
  const choices = [{ optionId: "yes", kind: "allow_once" }, { optionId: "odd", kind: "allow_for_a_day" }];
  send({ id: "ask", method: "session/request_permission", params: { sessionId, toolCall: { toolCallId: "1" }, options: choices } });
  const { outcome } = await new Promise((resolve) => (answered = resolve));
  return { stopReason: outcome.outcome === "cancelled" ? "cancelled" : "finished" };
}

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: {
      loadSession: existsSync("can-load"),
      promptCapabilities: { image: true, embeddedContext: true },
      mcpCapabilities: { http: true },
      sessionCapabilities: { resume: {}, close: {} },
    },
  }),
  "session/new": () => ({ sessionId: randomUUID(), ...settings }),
  "session/resume": () => settings,
  "session/load": ({ sessionId }) => {
    update(sessionId, "user_message_chunk", text("Briefly."));
    return settings;
  },
  "session/set_config_option": ({ value }) => ({ configOptions: options(value) }),
  "session/prompt": prompt,
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (id === "ask") {
    answered(result);
  } else if (method && id !== undefined) {
    const result = (await methods[method]?.(params)) ?? {};
    send({ id, result });
    if (result.sessionId) {
      update(result.sessionId, "available_commands_update", { availableCommands: [{ name: "/compact" }] });
    }
  }
});
