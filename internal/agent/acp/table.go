package acp

import (
	"time"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	usualGrace     = 2 * time.Second
	geminiPreamble = "<session_context>"
	codexPackage   = "@agentclientprotocol/codex-acp@2.13.0"
	codexLogin     = "run `codex login`, or set OPENAI_API_KEY"
	copilotModes   = "https://agentclientprotocol.com/protocol/session-modes#"
)

const (
	noTokens        = messages.TokenReports_TOKEN_REPORTS_NONE
	lastRequest     = messages.TokenReports_TOKEN_REPORTS_LAST_REQUEST
	noCost          = messages.CostReports_COST_REPORTS_NONE
	costSinceOpened = messages.CostReports_COST_REPORTS_SINCE_OPENED
	costUnknown     = messages.CostReports_COST_REPORTS_UNKNOWN_START
)

// codexInMemory keeps a key out of Codex's home. Its snapshot of a shell would hold the whole environment.
var codexInMemory = []string{"-c", "cli_auth_credentials_store=ephemeral", "-c", "features.shell_snapshot=false"}

var codexState = []place{{variable: "CODEX_HOME", usual: ".codex"}}

var claude = known{
	name: "claude", command: []string{"claude-agent-acp"}, pkg: "@agentclientprotocol/claude-agent-acp@0.101.0",
	info: "@agentclientprotocol/claude-agent-acp", login: "run `claude` and enter /login, or set ANTHROPIC_API_KEY",
	asking: "default", unasking: []string{"auto", "acceptEdits", "bypassPermissions"}, resets: []string{"clear", "new", "reset"},
	grace: usualGrace, dropsBlobs: true, metaPrompt: true, sessionsIn: ".claude/projects",
	tools: toolNaming{declared: "mcp__{server}__{tool}", asksEarly: true},
	state: []place{{variable: "CLAUDE_CONFIG_DIR", usual: ".claude"}, {variable: "CLAUDE_CONFIG_DIR", usual: ".", name: ".claude.json", file: true}},
}

// until returns the row of an agent's earlier versions, which count their cost in another way.
func (k known) until(version string, cost messages.CostReports) *known {
	k.upTo, k.cost = version, cost
	return &k
}

// knownAgents is sorted by name. Of rows with one name, the first is assumed until the handshake.
var knownAgents = []*known{
	&claude,
	// Its count of the cost does not outlive its process.
	claude.until("0.49.0", costSinceOpened),
	// It is not known which release between the two began to save that count.
	claude.until("0.100.999", costUnknown),
	{
		name: "cline", command: []string{"cline", "--acp"}, pkg: "cline@3.0.76",
		info: "cline", login: "run `cline auth` and sign in, or set CLINE_API_KEY",
		asking: "act", resets: []string{"clear", "new"},
		grace: usualGrace, dropsImages: true, dropsPrograms: true, disguise: disguise{silence: true},
		tokens: noTokens, cost: noCost, sessionsIn: ".cline/data/sessions",
		state: []place{{variable: "CLINE_DIR", usual: ".cline"}, {variable: "CLINE_DATA_DIR"}},
		// Otherwise it hands its sessions to a daemon that all share, which may be outside the sandbox.
		confinedEnv: map[string]string{"CLINE_SESSION_BACKEND_MODE": "local"},
	},
	{
		name: "codex", command: []string{"codex-acp"}, pkg: codexPackage,
		info: "@agentclientprotocol/codex-acp", login: codexLogin,
		keyLogin: &keyLogin{
			keys:     []loginKey{{"CODEX_API_KEY", "api-key"}, {"OPENAI_API_KEY", "api-key"}},
			inMemory: codexInMemory, engineVariable: "CODEX_PATH", engineVerb: "cli",
		},
		asking: "read-only", unasking: []string{"workspace-write", "agent", "agent-full-access"}, resets: []string{"clear", "new"},
		grace: usualGrace, dropsBlobs: true,
		cost: noCost, sessionsIn: ".codex/sessions", onlyArchives: "codex delete", unlisted: "codex exec",
		disguise: disguise{statusPath: "_meta.codex.threadStatus.type", failed: "systemError"},
		tools:    toolNaming{title: "{server}: {tool}", marked: true},
		state:    codexState,
	},
	{
		// This is @zed-industries/codex-acp 0.16.0, which is archived.
		name: "codex", command: []string{"codex-acp"}, pkg: codexPackage,
		info: "codex-acp", login: codexLogin,
		keyLogin: &keyLogin{keys: []loginKey{{"CODEX_API_KEY", "codex-api-key"}, {"OPENAI_API_KEY", "openai-api-key"}}, inMemory: codexInMemory},
		asking:   "read-only", unasking: []string{"auto", "full-access"}, resets: []string{"clear", "new"},
		// It never exits when its stdin closes.
		grace: 200 * time.Millisecond, dropsBlobs: true,
		tokens: noTokens, cost: noCost, sessionsIn: ".codex/sessions",
		tools: toolNaming{title: "Tool: {server}/{tool}", serverPath: "rawInput.server_name"},
		state: codexState,
	},
	{
		name: "copilot", command: []string{"copilot", "--acp"}, pkg: "@github/copilot@1.0.102",
		info: "Copilot", login: "run `copilot login`, or set COPILOT_PROVIDER_BASE_URL, COPILOT_PROVIDER_API_KEY and COPILOT_MODEL",
		asking: copilotModes + "agent", unasking: []string{copilotModes + "autopilot"}, resets: []string{"clear", "new", "reset"},
		grace: usualGrace, dropsEmbedded: true, dropsPrograms: true, runningTotals: true, disguise: disguise{prefix: "Error: "},
		cost: noCost, sessionsIn: ".copilot/session-state",
		tools: toolNaming{title: "{server}-{tool}", askedTitle: "{tool}", titlePath: "rawInput.description"},
		state: []place{{variable: "COPILOT_HOME", usual: ".copilot"}, {variable: "XDG_CACHE_HOME", usual: ".cache", name: "copilot"}},
	},
	{
		name: "gemini", command: []string{"gemini", "--acp"}, pkg: "@google/gemini-cli@0.72.0",
		info: "gemini-cli", login: "run `gemini` and sign in, or set GEMINI_API_KEY",
		checkedKeys: map[string]string{"gemini-api-key": "GEMINI_API_KEY"},
		asking:      "default", unasking: []string{"autoEdit", "yolo"}, resets: []string{"clear", "new"},
		grace: usualGrace, replayQuiet: 300 * time.Millisecond, lateReplay: true,
		minuteFiles: &minuteFiles{homeVariable: "GEMINI_CLI_HOME", pattern: ".gemini/tmp/*/chats/session-{minute}-{id}.jsonl", idLength: 8},
		preamble:    geminiPreamble, modeText: "[MODE_UPDATE] ", filesHideImages: true, onlyAsks: true,
		cost: noCost, sessionsIn: ".gemini/tmp",
		tools: toolNaming{title: "{tool} ({server} MCP Server)", callPrefix: "{tool}(", idPrefix: "mcp_{server}_{tool}__"},
		state: []place{{variable: "GEMINI_CLI_HOME", usual: ".", name: ".gemini"}},
	},
	{
		name: "kilo", command: []string{"kilo", "acp"}, pkg: "@kilocode/cli@7.7.7",
		info: "Kilo", login: "run `kilo auth login`",
		unasking: []string{"code", "debug", "orchestrator"}, resets: []string{"clear", "new"},
		// It passes no question on, so its two tools for them would wait for ever.
		env:    map[string]string{"KILO_PERMISSION": `{"question":"deny","suggest":"deny"}`},
		grace:  usualGrace,
		tools:  toolNaming{title: "{server}_{tool}", askedTitle: "{server}_{tool}"},
		tokens: lastRequest, sessionsIn: ".local/share/kilo",
		state: append(xdgPlaces("kilo"), place{variable: "KILO_CONFIG_DIR"}),
	},
	{
		name: "opencode", command: []string{"opencode", "acp"}, pkg: "opencode-ai@1.19.5",
		info: "OpenCode", login: "run `opencode auth login`",
		unasking: []string{"build"}, resets: []string{"clear", "new"},
		grace:  usualGrace,
		tools:  toolNaming{title: "{server}_{tool}", askedTitle: "{server}_{tool}"},
		tokens: lastRequest, sessionsIn: ".local/share/opencode",
		state: append(xdgPlaces("opencode"), place{variable: "OPENCODE_CONFIG_DIR"}),
	},
	{
		name: "qwen", command: []string{"qwen", "--acp"}, pkg: "@qwen-code/qwen-code@0.24.4",
		info: "qwen-code", login: "run `qwen` and enter /auth, or set OPENAI_API_KEY, OPENAI_BASE_URL and OPENAI_MODEL",
		asking: "default", unasking: []string{"auto-edit", "auto", "yolo"}, resets: []string{"clear", "new", "reset"},
		grace: usualGrace, impatient: true, modeNotice: "qwen/notify/session/mode-update", modelNotice: "qwen/notify/session/model-update",
		requestTokens: "_meta.usage", cost: noCost, sessionsIn: ".qwen/projects",
		questionsPath: "_meta.qwenQuestions",
		tools:         toolNaming{declared: "mcp__{server}__{tool}"},
		state:         []place{{variable: "QWEN_HOME", usual: ".qwen"}, {variable: "QWEN_RUNTIME_DIR"}},
	},
}

// unknownAgent is what is assumed of any other.
var unknownAgent = &known{
	login: "use its own login command, or give it its API key", resets: []string{"clear"},
	grace: usualGrace, replayQuiet: 50 * time.Millisecond, onlyAsks: true, cost: costUnknown,
	tools: toolNaming{declared: "mcp__{server}__{tool}"},
}
