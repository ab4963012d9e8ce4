//go:build e2e && linux

package rig

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
)

// The npm projects that install the agents.
const (
	newest   = "e2e/testdata"
	previous = "e2e/testdata/previous"
)

// Agent is what the tests need to know of a real agent. Its model, mode and
// Effort all differ from its defaults, so that a fall back to those shows.
type Agent struct {
	Name    string
	Program string
	API     fakemodel.API
	// Previous marks an older version, which users still have. See [Rig.Use].
	Previous bool

	// Model is empty if it has no setting for that.
	Model     string
	WireModel string
	Mode      string
	// EffortOption is the id of its option for reasoning effort, if it has one.
	EffortOption string
	Effort       string

	// AskingMode is a mode in which it asks before [fakemodel.Edit] and [fakemodel.Run].
	AskingMode string

	// Questions says that it passes [fakemodel.Ask] on to its client as a question.
	Questions bool
	// NoMCP says that no MCP server of its client's reaches the model, and NoMCPPrograms that only addresses do.
	NoMCP, NoMCPPrograms bool
	// NoImages says that it would drop a prompt's images.
	NoImages bool

	// SystemPrompt says that it takes standing instructions apart from any prompt.
	SystemPrompt bool
	// NoTokens says that it reports none. Price is what it makes of one request to Model, if it reports a cost.
	NoTokens bool
	Price    float64

	// Sessions is the folder, in its home, of its own record of conversations.
	Sessions string
}

// The real agents.
var (
	OpenCode = Agent{
		Name: "opencode", Program: "opencode", API: fakemodel.Chat,
		Model: "fake/large", WireModel: "large", Mode: "plan", EffortOption: "effort", Effort: "high",
		AskingMode: "build",
		Sessions:   ".local/share/opencode",
	}
	Codex = Agent{
		Name: "codex", Program: "codex-acp", API: fakemodel.Responses,
		Model: "gpt-5.5", WireModel: "gpt-5.5", Mode: "agent-full-access", EffortOption: "reasoning_effort", Effort: "high",
		AskingMode: "read-only", Questions: true, SystemPrompt: true,
		Sessions: ".codex/sessions",
	}
	Claude = Agent{
		Name: "claude", Program: "claude-agent-acp", API: fakemodel.Anthropic,
		Model: "sonnet", WireModel: "claude-sonnet-5-5", Mode: "acceptEdits", EffortOption: "effort", Effort: "low",
		AskingMode: "default", Questions: true, SystemPrompt: true, Price: 0.0021,
		Sessions: ".claude/projects",
	}
	Gemini = Agent{
		Name: "gemini", Program: "gemini", API: fakemodel.Gemini,
		Model: "gemini-2.5-pro", WireModel: "gemini-2.5-pro", Mode: "autoEdit",
		AskingMode: "default",
		Sessions:   ".gemini/tmp",
	}
	Qwen = Agent{
		Name: "qwen", Program: "qwen", API: fakemodel.Chat,
		Model: "large(openai)", WireModel: "large", Mode: "auto-edit", EffortOption: "reasoning_effort", Effort: "low",
		AskingMode: "default", Questions: true,
		Sessions: ".qwen/projects",
	}
	Kilo = Agent{
		Name: "kilo", Program: "kilo", API: fakemodel.Chat,
		Model: "fake/large", WireModel: "large", Mode: "plan", EffortOption: "effort", Effort: "high",
		AskingMode: "code",
		Sessions:   ".local/share/kilo",
	}
	Copilot = Agent{
		Name: "copilot", Program: "copilot", API: fakemodel.Chat,
		WireModel: "small", Mode: "https://agentclientprotocol.com/protocol/session-modes#plan",
		AskingMode: "https://agentclientprotocol.com/protocol/session-modes#agent", NoMCPPrograms: true,
		Sessions: ".copilot/session-state",
	}
	// With a provider like ours, Cline offers this one model.
	Cline = Agent{
		Name: "cline", Program: "cline", API: fakemodel.Chat,
		Model: "gpt-4o", WireModel: "gpt-4o", Mode: "plan",
		AskingMode: "act", NoMCP: true, NoImages: true, NoTokens: true,
		Sessions: ".cline/data/sessions",
	}

	PreviousCodex = Agent{
		Name: "codex", Program: "codex-acp", API: fakemodel.Responses, Previous: true,
		Model: "gpt-5.4", WireModel: "gpt-5.4", Mode: "full-access", EffortOption: "reasoning_effort", Effort: "low",
		AskingMode: "read-only", NoTokens: true,
		Sessions: ".codex/sessions",
	}
	PreviousClaude = Agent{
		Name: "claude", Program: "claude-agent-acp", API: fakemodel.Anthropic, Previous: true,
		Model: "sonnet", WireModel: "claude-sonnet-4-6", Mode: "acceptEdits", EffortOption: "effort", Effort: "low",
		AskingMode: "default", Questions: true, SystemPrompt: true, Price: 0.00315,
		Sessions: ".claude/projects",
	}

	// AllAgents is for the main tests, the slowest first.
	AllAgents = []Agent{Kilo, Gemini, OpenCode, Qwen, Claude, Codex, Cline, Copilot, PreviousClaude, PreviousCodex}
	// QuickAgents is for the others, where more starts would cost more than they show.
	QuickAgents = []Agent{Claude, Codex}
)

// String names a subtest.
func (a Agent) String() string {
	if a.Previous {
		return "previous-" + a.Name
	}
	return a.Name
}

// Flags chooses the agent, its model and its effort on the command line.
func (a Agent) Flags(mode string) []string {
	flags := []string{"--agent", a.Name, "--mode", mode}
	if a.Model != "" {
		flags = append(flags, "--model", a.Model)
	}
	if a.EffortOption != "" {
		flags = append(flags, "--option", a.EffortOption+"="+a.Effort)
	}
	return flags
}

// Path returns the agent's program. It fails the test if that is missing, or could reach a network.
func (a Agent) Path(t testing.TB) string {
	t.Helper()
	require.True(t, isolated, "real agents run only under rig.Main")
	project := newest
	if a.Previous {
		project = previous
	}
	path := filepath.Join(programsOf(t, project), a.Program)
	require.FileExists(t, path, "%s is not installed; run: make agents", a)
	return path
}

// Use makes this version the one that the agent's name stands for. Call it before a server starts.
func (r *Rig) Use(t testing.TB, a Agent) {
	t.Helper()
	i := slices.IndexFunc(r.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })
	r.Env[i] = "PATH=" + filepath.Dir(a.Path(t)) + ":" + strings.TrimPrefix(r.Env[i], "PATH=")
}

func programsOf(t testing.TB, project string) string {
	t.Helper()
	return filepath.Join(Checkout(t), project, "node_modules", ".bin")
}

// agentEnv points every agent at the fake model, with keys that open nothing.
// The files in the folder home do the rest.
func agentEnv(modelURL string) []string {
	return []string{
		"ANTHROPIC_API_KEY=dummy-anthropic-key", "ANTHROPIC_BASE_URL=" + modelURL,
		"GEMINI_API_KEY=dummy-gemini-key", "GOOGLE_GEMINI_BASE_URL=" + modelURL,
		"OPENAI_API_KEY=dummy-openai-key", "OPENAI_BASE_URL=" + modelURL + "/v1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
		"KILO_DISABLE_AUTOUPDATE=1", "KILO_DISABLE_MODELS_FETCH=1", "KILO_TELEMETRY_LEVEL=off",
		"COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false", "COPILOT_MODEL=small",
		"COPILOT_PROVIDER_API_KEY=dummy-copilot-key", "COPILOT_PROVIDER_BASE_URL=" + modelURL + "/v1",
		"CLINE_NO_AUTO_UPDATE=1", "CLINE_PROVIDER=openai-compatible", "CLINE_API_KEY=dummy-cline-key",
		// Otherwise Cline leaves a daemon on a fixed port, which the tests would share.
		"CLINE_SESSION_BACKEND_MODE=local",
		// The newest Claude Code has no tool for a plan without this.
		"CLAUDE_CODE_ENABLE_TODO_TOOLS=1",
		// After a turn it would have the model guess the next prompt, in a request that looks like a turn.
		"CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION=false",
	}
}
