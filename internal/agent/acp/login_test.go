//go:build unix

package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

var wantsLogin = refusal(`{"code":-32000,"message":"Authentication required"}`)

func helloWithLogins(info, methods string) []string {
	return []string{result(`{"protocolVersion":1,"agentInfo":{"name":"` + info + `"},"agentCapabilities":{"sessionCapabilities":{"list":{}}},"authMethods":[` + methods + `]}`)}
}

func TestOnlyAnUnknownAgentsOneMethodIsCalledUnasked(t *testing.T) {
	const token = `{"id":"token","name":"Saved token"}`
	for name, c := range map[string]struct {
		info, methods string
		answer        []string
		calls         int
		complaint     string
	}{
		"one method":     {"scripted", token, []string{result(`{}`)}, 1, ""},
		"it fails":       {"scripted", token, []string{refusal(`{"message":"no browser"}`)}, 1, "no browser\nits login methods are: token (Saved token)"},
		"it never ends":  {"scripted", token, nil, 1, "did not finish within"},
		"two methods":    {"scripted", token + `,{"id":"web"}`, nil, 0, "its login methods are: token (Saved token), web\n"},
		"for a terminal": {"scripted", `{"id":"tty","type":"terminal"}`, nil, 0, "tty"},
		"a known agent":  {"Copilot", token, nil, 0, "run `copilot login`"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"initialize": helloWithLogins(c.info, c.methods), "session/new 1": {wantsLogin}, "authenticate": c.answer, "session/list": {result(`{}`)}})
			if c.answer == nil {
				r.agent.Limits.StartTimeout = 300 * time.Millisecond
			}
			if _, err := r.start().NewSession(t.Context()); c.complaint == "" {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, fault.LoginNeeded)
				require.ErrorContains(t, err, c.complaint)
			}
			require.NoError(t, r.prompt())
			require.Len(t, r.received("authenticate"), c.calls)
		})
	}
}

// codexRig is the scripted agent under the adapter's name, with a key.
func codexRig(t *testing.T, info, listing string) *rig {
	t.Helper()
	r := newRig(t, script{
		"initialize":   helloWithLogins(info, `{"id":"chatgpt"},{"id":"openai-api-key"}`),
		"session/list": {listing}, "authenticate": {result(`{}`)},
	})
	program := filepath.Join(r.dir, "codex-acp")
	require.NoError(t, os.Symlink(r.agent.Command[0], program))
	r.agent.Command[0], r.agent.Env = program, append(r.agent.Env, "OPENAI_API_KEY=sk-12345")
	return r
}

func TestKeyIsUsedOnlyInMemoryAndOnlyWhereThereIsNoLogin(t *testing.T) {
	args := func(r *rig) string { return string(must(os.ReadFile(filepath.Join(r.dir, "args")))) }
	t.Run("no login", func(t *testing.T) {
		r := codexRig(t, "codex-acp", wantsLogin).open()
		require.Equal(t, strings.Join(codexInMemory, " "), args(r))
		require.Equal(t, "openai-api-key", r.received("authenticate")[0].Get("params.methodId").Str)
		require.Empty(t, r.exited)
	})
	t.Run("a login", func(t *testing.T) {
		r := codexRig(t, "codex-acp", result(`{"sessions":[]}`)).open()
		require.Empty(t, args(r))
		require.Empty(t, r.received("authenticate"))
	})
	t.Run("a wrapper that may drop the arguments", func(t *testing.T) {
		r := codexRig(t, "codex-acp", wantsLogin)
		r.agent.Command = []string{"sh", "-c", "exec " + strings.Join(r.agent.Command, " ")}
		require.ErrorIs(t, r.tryStart(), fault.LoginNeeded)
		require.Empty(t, r.received("authenticate"))
	})
	t.Run("an adapter that goes round the script", func(t *testing.T) {
		r := codexRig(t, "@agentclientprotocol/codex-acp", wantsLogin)
		require.ErrorContains(t, r.tryStart(), "could not be kept out of its home")
		require.Empty(t, r.received("authenticate"))
	})
}

func TestChosenMethodIsCalledUnlessItWouldSaveAKey(t *testing.T) {
	r := codexRig(t, "codex-acp", wantsLogin)
	require.Equal(t, []LoginMethod{{ID: "chatgpt"}, {ID: "openai-api-key"}}, must(r.agent.LoginMethods(t.Context(), r.dir)))
	require.ErrorIs(t, r.agent.LogIn(t.Context(), r.dir, "other"), fault.Invalid)
	require.NoError(t, r.agent.LogIn(t.Context(), r.dir, "openai-api-key"))
	require.Empty(t, r.received("authenticate"))
	require.NoError(t, r.agent.LogIn(t.Context(), r.dir, "chatgpt"))
	require.Len(t, r.received("authenticate"), 1)
}
