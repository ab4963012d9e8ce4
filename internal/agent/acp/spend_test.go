//go:build unix

package acp

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

func TestRequestsAddUpToATurnHoweverItEnds(t *testing.T) {
	request := notify(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":""},"_meta":{"usage":{"inputTokens":1000,"outputTokens":10}}}`)
	r := newRig(t, script{
		"initialize":       hello("qwen-code", `{}`),
		"session/new":      {request, result(`{"sessionId":"s"}`)},
		"session/prompt 1": {request, request, request, endTurn},
		"session/prompt 2": {request, refusal(`{"code":429}`)},
		"session/prompt 3": {request, request, "!exit 1"},
	}).open()
	for i, want := range []uint64{3000, 1000, 2000} {
		turn, err := r.Prompt(t.Context(), "s", words("hello"))
		require.Equal(t, i > 0, err != nil)
		require.Equal(t, want, turn.Tokens.GetInput())
	}
}

func TestNoTokenIsCountedTwiceOrLeftOut(t *testing.T) {
	want := &messages.TokenCounts{Input: 100, Output: 30, CacheRead: 900, Reasoning: 20}
	for _, counts := range []string{
		`"inputTokens":100,"outputTokens":30`, `"inputTokens":1000,"outputTokens":30`,
		`"inputTokens":100,"outputTokens":10`, `"inputTokens":1000,"outputTokens":10`,
	} {
		got := tokens(gjson.Parse(`{"totalTokens":1030,"cachedReadTokens":900,"thoughtTokens":20,` + counts + `}`))
		assert.Equal(t, want.String(), got.String(), counts)
	}
}

func TestClaudeCountsItsCostByItsVersion(t *testing.T) {
	for version, want := range map[string]messages.CostReports{"0.49.0": costSinceOpened, "0.70.1": costUnknown, "0.101.0": 0, "1.0.0": 0, "": 0} {
		assert.Equal(t, want, byInfo(claude.info, version).cost, version)
	}
}

func TestInstructionsGoWhereTheAgentTakesThem(t *testing.T) {
	for name, c := range map[string]struct{ info, offers, path string }{
		"by the protocol": {"scripted", `{"systemPrompt":{}}`, "params.systemPrompt.content.0.text"},
		"older Claude":    {claude.info, `{}`, "params._meta.systemPrompt.append"},
		"nowhere":         {"scripted", `{}`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"initialize": hello(c.info, `{"sessionCapabilities":`+c.offers+`}`)}).start()
			for _, instructions := range []string{"Be \"brief\".", ""} {
				require.Equal(t, c.path != "" && instructions != "", r.Conn.(driver.Instructable).Instruct(instructions))
				must(r.NewSession(t.Context()))
			}
			opened := r.received("session/new")
			if c.path == "" {
				require.NotContains(t, opened[0].Raw, "brief")
			} else {
				require.Equal(t, "Be \"brief\".", opened[0].Get(c.path).Str)
			}
			require.NotContains(t, opened[1].Raw, "systemPrompt")
		})
	}
}

func TestADeleteSaysWhatIsLeftAndWhere(t *testing.T) {
	const offered = `{"sessionCapabilities":{"delete":{}}}`
	for name, c := range map[string]struct{ info, offers, answer, want string }{
		"deleted":      {claude.info, offered, result(`{}`), ""},
		"never stored": {claude.info, offered, refusal(`{"code":-32603,"data":{"details":"Session s not found in any project directory"}}`), ""},
		"refused":      {claude.info, offered, refusal(`{"code":-32601,"message":"Method not found"}`), "Method not found; it is in ~/.claude/projects"},
		"archived":     {"@agentclientprotocol/codex-acp", offered, result(`{}`), "codex delete s"},
		"not offered":  {"gemini-cli", `{}`, "!exit 1", "no way to delete a session; it is in ~/.gemini/tmp"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, script{"initialize": hello(c.info, c.offers), deleteMethod: {c.answer}}).start()
			if err := r.Conn.(driver.Deleter).DeleteSession(t.Context(), "s"); c.want == "" {
				require.NoError(t, err)
				require.Equal(t, "s", r.received(deleteMethod)[0].Get("params.sessionId").Str)
			} else {
				require.ErrorContains(t, err, c.want)
			}
		})
	}
}
