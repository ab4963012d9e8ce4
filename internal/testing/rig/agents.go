//go:build e2e && linux

package rig

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
)

const agentsPath = "e2e/testdata/node_modules/.bin"

// Agent is what the tests need to know of a real agent. Its model, mode and
// Effort all differ from its defaults, so that a fall back to those shows.
type Agent struct {
	Name    string
	Program string
	API     fakemodel.API

	Model     string
	WireModel string
	Mode      string
	// EffortOption is the id of its option for reasoning effort, if it has one.
	EffortOption string
	Effort       string

	// AskingMode is a mode in which it asks before it makes the call that Shell returns.
	AskingMode string
	Shell      func(command string) fakemodel.Reply

	// Sessions is the folder, in its home, of its own record of conversations.
	Sessions string
}

// The real agents, the slowest first.
var (
	OpenCode = Agent{
		Name: "opencode", Program: "opencode", API: fakemodel.Chat,
		Model: "fake/large", WireModel: "large", Mode: "plan", EffortOption: "effort", Effort: "high",
		AskingMode: "build",
		Shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("bash", map[string]any{"command": command, "description": "Run it"})
		},
		Sessions: ".local/share/opencode",
	}
	Codex = Agent{
		Name: "codex", Program: "codex-acp", API: fakemodel.Responses,
		Model: "gpt-5.4", WireModel: "gpt-5.4", Mode: "full-access", EffortOption: "reasoning_effort", Effort: "low",
		AskingMode: "read-only",
		Shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("exec_command", map[string]any{
				"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It writes a file.",
			})
		},
		Sessions: ".codex/sessions",
	}
	Claude = Agent{
		Name: "claude", Program: "claude-agent-acp", API: fakemodel.Anthropic,
		Model: "sonnet", WireModel: "claude-sonnet-4-6", Mode: "acceptEdits", EffortOption: "effort", Effort: "low",
		AskingMode: "default",
		Shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("Bash", map[string]any{"command": command})
		},
		Sessions: ".claude/projects",
	}
	Gemini = Agent{
		Name: "gemini", Program: "gemini", API: fakemodel.Gemini,
		Model: "gemini-2.5-pro", WireModel: "gemini-2.5-pro", Mode: "autoEdit",
		AskingMode: "default",
		Shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("run_shell_command", map[string]any{"command": command})
		},
		Sessions: ".gemini/tmp",
	}
	Qwen = Agent{
		Name: "qwen", Program: "qwen", API: fakemodel.Chat,
		Model: "large(openai)", WireModel: "large", Mode: "auto-edit", EffortOption: "reasoning_effort", Effort: "low",
		AskingMode: "default",
		Shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("run_shell_command", map[string]any{"command": command, "is_background": false})
		},
		Sessions: ".qwen/projects",
	}

	Agents = []Agent{Gemini, OpenCode, Qwen, Claude, Codex}
)

// Flags chooses the agent, its model and its effort on the command line.
func (a Agent) Flags(mode string) []string {
	flags := []string{"--agent", a.Name, "--model", a.Model, "--mode", mode}
	if a.EffortOption != "" {
		flags = append(flags, "--option", a.EffortOption+"="+a.Effort)
	}
	return flags
}

// Path returns the agent's program. It fails the test if that is missing, or could reach a network.
func (a Agent) Path(t testing.TB) string {
	t.Helper()
	require.True(t, isolated, "real agents run only under rig.Main")
	path := filepath.Join(Checkout(t), agentsPath, a.Program)
	require.FileExists(t, path, "%s is not installed; run: make agents", a.Name)
	return path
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
	}
}
