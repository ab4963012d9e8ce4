//go:build e2e && linux

package e2e

import (
	"testing"

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
)

// agent is what the tests need to know of a real agent. Its model, mode and
// effort all differ from its defaults, so that a fall back to those shows.
type agent struct {
	name    string
	program string
	api     fakemodel.API

	model     string
	wireModel string
	mode      string
	// effortOption is the id of its option for reasoning effort, if it has one.
	effortOption string
	effort       string

	// askingMode is a mode in which it asks before it makes the call that shell returns.
	askingMode string
	shell      func(command string) fakemodel.Reply

	// sessions is the folder, in its home, of its own record of conversations.
	sessions string
	// fragileMinute is set if it destroys a session that is loaded in the clock minute of its creation.
	fragileMinute bool
}

var (
	opencode = agent{
		name: "opencode", program: "opencode", api: fakemodel.Chat,
		model: "fake/large", wireModel: "large", mode: "plan", effortOption: "effort", effort: "high",
		askingMode: "build",
		shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("bash", map[string]any{"command": command, "description": "Run it"})
		},
		sessions: ".local/share/opencode",
	}
	codex = agent{
		name: "codex", program: "codex-acp", api: fakemodel.Responses,
		model: "gpt-5.4", wireModel: "gpt-5.4", mode: "full-access", effortOption: "reasoning_effort", effort: "low",
		askingMode: "read-only",
		shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("exec_command", map[string]any{
				"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It writes a file.",
			})
		},
		sessions: ".codex/sessions",
	}
	claude = agent{
		name: "claude", program: "claude-agent-acp", api: fakemodel.Anthropic,
		model: "sonnet", wireModel: "claude-sonnet-4-6", mode: "acceptEdits", effortOption: "effort", effort: "low",
		askingMode: "default",
		shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("Bash", map[string]any{"command": command})
		},
		sessions: ".claude/projects",
	}
	gemini = agent{
		name: "gemini", program: "gemini", api: fakemodel.Gemini,
		model: "gemini-2.5-pro", wireModel: "gemini-2.5-pro", mode: "autoEdit",
		askingMode: "default",
		shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("run_shell_command", map[string]any{"command": command})
		},
		sessions: ".gemini/tmp", fragileMinute: true,
	}
	qwen = agent{
		name: "qwen", program: "qwen", api: fakemodel.Chat,
		model: "large(openai)", wireModel: "large", mode: "auto-edit", effortOption: "reasoning_effort", effort: "low",
		askingMode: "default",
		shell: func(command string) fakemodel.Reply {
			return fakemodel.Call("run_shell_command", map[string]any{"command": command, "is_background": false})
		},
		sessions: ".qwen/projects",
	}

	agents = []agent{gemini, opencode, qwen, claude, codex}
)

// flags chooses the agent, its model and its effort on the command line.
func (a agent) flags(mode string) []string {
	flags := []string{"--agent", a.name, "--model", a.model, "--mode", mode}
	if a.effortOption != "" {
		flags = append(flags, "--option", a.effortOption+"="+a.effort)
	}
	return flags
}

func onEachAgent(t *testing.T, test func(*testing.T, agent)) {
	t.Parallel()
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

// agentEnv points every agent at the fake model, with keys that open nothing.
// The files in testdata/home do the rest.
func agentEnv(modelURL string) []string {
	return []string{
		"ANTHROPIC_API_KEY=dummy-anthropic-key", "ANTHROPIC_BASE_URL=" + modelURL,
		"GEMINI_API_KEY=dummy-gemini-key", "GOOGLE_GEMINI_BASE_URL=" + modelURL,
		"OPENAI_API_KEY=dummy-openai-key", "OPENAI_BASE_URL=" + modelURL + "/v1",
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
	}
}
