package acp

import (
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// known is one kind of agent: how to get it, and how it departs from the protocol.
type known struct {
	name    string
	command []string
	// pkg is the npm package, at the version that the quirks were measured on.
	pkg string
	// info is the name that it gives in the handshake.
	info  string
	login string

	// grace is how long it may take to exit once its stdin is closed.
	grace time.Duration
	// replayQuiet is how long it must be silent after a load's response for the replay to be over.
	replayQuiet time.Duration
	// lateReplay says that all that it says between a load and the next prompt is history.
	lateReplay bool
	// minuteFiles is set if a load would destroy the session's own file.
	minuteFiles *minuteFiles
	// preamble starts a replayed user message that the agent made up itself.
	preamble string
	// modeText starts a text chunk that is really a change of mode.
	modeText string
	// modeNotice and modelNotice are the methods of its own notifications of a change.
	modeNotice, modelNotice string
	// dropsBlobs says that it ignores an embedded file that is not text.
	dropsBlobs bool
	// filesHideImages says that it ignores a prompt's images if the prompt also embeds or links a file.
	filesHideImages bool
	// impatient says that it soon gives up on an MCP server over HTTP, silently, and waits longer for a program.
	impatient bool
	// onlyAsks says that a permission request may be its only word of a tool call's start.
	onlyAsks bool
	tools    toolNaming
}

const (
	usualGrace     = 2 * time.Second
	geminiPreamble = "<session_context>"
)

var knownAgents = []*known{
	{
		name: "claude", command: []string{"claude-agent-acp"}, pkg: "@agentclientprotocol/claude-agent-acp@0.101.0",
		info: "@agentclientprotocol/claude-agent-acp", login: "run `claude` and enter /login, or set ANTHROPIC_API_KEY",
		grace: usualGrace, dropsBlobs: true,
		tools: toolNaming{declared: "mcp__{server}__{tool}"},
	},
	{
		name: "cline", command: []string{"cline", "--acp"}, pkg: "cline@3.0.76",
		info: "cline", login: "run `cline auth`",
		grace: usualGrace,
	},
	{
		name: "codex", command: []string{"codex-acp"}, pkg: "@agentclientprotocol/codex-acp@2.13.0",
		info: "codex-acp", login: "run `codex login`, or set OPENAI_API_KEY",
		// It never exits when its stdin closes.
		grace: 200 * time.Millisecond, dropsBlobs: true,
		tools: toolNaming{title: "Tool: {server}/{tool}", serverPath: "rawInput.server_name"},
	},
	{
		name: "copilot", command: []string{"copilot", "--acp"}, pkg: "@github/copilot@1.0.102",
		info: "Copilot", login: "run `copilot login`",
		grace: usualGrace,
	},
	{
		name: "gemini", command: []string{"gemini", "--acp"}, pkg: "@google/gemini-cli@0.72.0",
		info: "gemini-cli", login: "run `gemini` and sign in, or set GEMINI_API_KEY",
		grace: usualGrace, replayQuiet: 300 * time.Millisecond, lateReplay: true,
		minuteFiles: &minuteFiles{homeVariable: "GEMINI_CLI_HOME", pattern: ".gemini/tmp/*/chats/session-{minute}-{id}.jsonl", idLength: 8},
		preamble:    geminiPreamble, modeText: "[MODE_UPDATE] ", filesHideImages: true, onlyAsks: true,
		tools: toolNaming{title: "{tool} ({server} MCP Server)", idPrefix: "mcp_{server}_{tool}__"},
	},
	{
		name: "kilo", command: []string{"kilo", "acp"}, pkg: "@kilocode/cli@7.7.7",
		info: "Kilo", login: "run `kilo auth login`",
		grace: usualGrace,
		tools: toolNaming{title: "{server}_{tool}", sameTitle: true},
	},
	{
		name: "opencode", command: []string{"opencode", "acp"}, pkg: "opencode-ai@1.19.5",
		info: "OpenCode", login: "run `opencode auth login`",
		grace: usualGrace,
		tools: toolNaming{title: "{server}_{tool}", sameTitle: true},
	},
	{
		name: "qwen", command: []string{"qwen", "--acp"}, pkg: "@qwen-code/qwen-code@0.24.4",
		info: "qwen-code", login: "run `qwen` and enter /auth, or set OPENAI_API_KEY",
		grace: usualGrace, impatient: true, modeNotice: "qwen/notify/session/mode-update", modelNotice: "qwen/notify/session/model-update",
		tools: toolNaming{declared: "mcp__{server}__{tool}"},
	},
}

// unknownAgent is what is assumed of any other.
var unknownAgent = &known{
	login: "use its own login command, or give it its API key", grace: usualGrace, replayQuiet: 50 * time.Millisecond, onlyAsks: true,
	tools: toolNaming{declared: "mcp__{server}__{tool}"},
}

// Known returns the command of an agent that needs no configuration.
func Known(name string) (command []string, ok bool) {
	if agent := find(func(k *known) bool { return k.name == name }); agent != nil {
		return slices.Clone(agent.command), true
	}
	return nil, false
}

// KnownNames lists those agents, sorted.
func KnownNames() []string {
	names := make([]string, len(knownAgents))
	for i, agent := range knownAgents {
		names[i] = agent.name
	}
	return names
}

func (k *known) install() string { return "npm install -g " + k.pkg }

// guess picks an agent's kind before it has said what it is.
func guess(name string, command []string) *known {
	program := strings.TrimSuffix(filepath.Base(command[0]), filepath.Ext(command[0]))
	if agent := find(func(k *known) bool { return k.command[0] == program }); agent != nil {
		return agent
	}
	if agent := find(func(k *known) bool { return k.name == name }); agent != nil {
		return agent
	}
	return unknownAgent
}

func byInfo(info string) *known {
	return find(func(k *known) bool { return strings.EqualFold(k.info, info) })
}

func find(match func(*known) bool) *known {
	if i := slices.IndexFunc(knownAgents, match); i >= 0 {
		return knownAgents[i]
	}
	return nil
}
