//go:build unix

package acp

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func endWithOutput(tokens int) string {
	return result(fmt.Sprintf(`{"stopReason":"end_turn","usage":{"inputTokens":%d,"outputTokens":%d}}`, tokens, tokens))
}

func TestFailureDisguisedAsAnEndIsAFailureAndAReplyStaysAReply(t *testing.T) {
	const codex, limit = "@agentclientprotocol/codex-acp", "Error: 429 Too Many Requests"
	status := func(kind string) string {
		return notify(`{"sessionUpdate":"session_info_update","_meta":{"codex":{"threadStatus":{"type":"` + kind + `"}}}}`)
	}
	failed, tool := status("systemError"), notify(`{"sessionUpdate":"tool_call","toolCallId":"1"}`)
	for name, c := range map[string]struct {
		info  string
		wire  []string
		want  messages.FailureCode
		reply string
	}{
		"codex, a limit":          {codex, []string{failed, say("exceeded retry limit, last status: 429"), endTurn}, fault.UsageLimit, ""},
		"codex, a full window":    {codex, []string{say("So far"), failed, say("No room in the context window"), status("idle"), endTurn}, fault.ContextExhausted, "So far"},
		"codex, the words first":  {codex, []string{say(limit), failed, endTurn}, fault.UsageLimit, limit},
		"codex, no words":         {codex, []string{failed, endTurn}, fault.AgentError, ""},
		"codex, words and error":  {codex, []string{failed, say("No more"), refusal(`{"data":{"codexErrorInfo":"usageLimitExceeded"}}`)}, fault.UsageLimit, ""},
		"codex, recovered":        {codex, []string{failed, status("active"), say(limit), endTurn}, 0, limit},
		"copilot, a limit":        {"Copilot", []string{say(limit), endWithOutput(10)}, fault.UsageLimit, ""},
		"copilot, anything":       {"Copilot", []string{say("Error: odd"), endWithOutput(10)}, fault.AgentError, ""},
		"copilot, after a tool":   {"Copilot", []string{tool, say(limit), endWithOutput(20)}, fault.UsageLimit, ""},
		"copilot, a model's word": {"Copilot", []string{say(limit), endWithOutput(20)}, 0, limit},
		"copilot, a tool's error": {"Copilot", []string{tool, say("Error: a is missing"), endWithOutput(20)}, 0, "Error: a is missing"},
		"copilot, more follows":   {"Copilot", []string{tool, say(limit), say(" means wait"), endWithOutput(20)}, 0, limit + " means wait"},
		"copilot, death":          {"Copilot", []string{say(limit), "!exit 1"}, fault.AgentExited, limit},
		"cline, silence":          {"cline", []string{endTurn}, fault.UsageLimit, ""},
		"cline, only a tool":      {"cline", []string{tool, endTurn}, 0, ""},
		"cline, stopped":          {"cline", []string{result(`{"stopReason":"cancelled"}`)}, 0, ""},
		"another agent":           {"scripted", []string{failed, say(limit), endTurn}, 0, limit},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"initialize": hello(c.info, `{}`), "session/prompt 1": {say("1:"), endWithOutput(10)}, "session/prompt 2": c.wire}).open()
			require.NoError(t, r.prompt())
			require.Equal(t, c.want, fault.From(r.prompt(), fault.Internal).GetCode())
			require.Equal(t, "1:"+c.reply, ownText(&r.recorder))
		})
	}
}

func TestRunningTotalsBecomeTheTokensOfATurn(t *testing.T) {
	r := newRig(t, script{"initialize": hello("Copilot", `{}`), "session/prompt 1": {endWithOutput(10)}, "session/prompt 2": {endWithOutput(13)}}).open()
	require.NoError(t, r.prompt())
	require.EqualValues(t, 3, must(r.Prompt(t.Context(), "s", words("hello"))).Tokens.GetOutput())
}

func TestErrorWithANullIDFailsTheCallInFlight(t *testing.T) {
	r := newRig(t, script{"session/prompt 1": {`{"id":null,"error":{"code":-32600,"message":"Request too large"}}`}}).open()
	require.ErrorContains(t, r.prompt(), "Request too large")
	require.NoError(t, r.prompt())
}

func TestReplayThatPausesIsNoPartOfTheNextReply(t *testing.T) {
	for _, info := range []string{"scripted", "OpenCode", "gemini-cli"} {
		t.Run(info, func(t *testing.T) {
			r := newRig(t, script{
				"initialize":   hello(info, `{"loadSession":true}`),
				"session/load": {user("one"), result(`{}`), "!pause", say("old")}, "session/prompt": {say("new"), endTurn},
			}).start()
			must(r.LoadSession(t.Context(), "s"))
			require.NoError(t, r.prompt())
			require.Equal(t, []string{"say new", "over"}, r.story())
		})
	}
}
