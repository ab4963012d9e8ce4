package fakemodel

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// Whether agents can read the replies is for the real agents to show. These tests
// hold what the others take on trust: that the record of a request is right.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func post(ctx context.Context, s *Server, path, body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, path, strings.NewReader(body)))
	return w
}

const chatPath = "/v1/chat/completions"

func chatTurn(tools, prompt string) string {
	var list []object
	for name := range strings.FieldsSeq(tools) {
		list = append(list, object{"function": object{"name": name}})
	}
	return encode(object{"model": "m", "stream": true, "tools": list, "messages": []object{{"role": "user", "content": prompt}}})
}

func TestEveryFormatIsRecordedAlike(t *testing.T) {
	const talk = `{"role":"user","content":"MARKER-a"},{"role":"assistant","content":"old"},{"role":"user","content":"new \"MARKER-a\""}`
	for api, c := range map[API]struct{ path, body, call string }{
		Chat: {
			chatPath,
			`{"model":"m","reasoning_effort":"low","tools":[{"function":{"name":"wiki_find"}}],"messages":[{"role":"system","content":"rules"},` + talk + `]}`,
			`"name":"wiki_find"`,
		},
		Responses: {
			"/v1/responses",
			`{"model":"m","reasoning":{"effort":"low"},"instructions":"rules","tools":[{"type":"namespace","name":"mcp__wiki","tools":[{"name":"find"}]}],"input":[` + talk + `]}`,
			`"name":"find","namespace":"mcp__wiki"`,
		},
		Anthropic: {
			"/v1/messages?beta=true",
			`{"model":"m","output_config":{"effort":"low"},"system":"rules","tools":[{"name":"mcp__wiki__find"}],"messages":[` + talk + `]}`,
			`"name":"mcp__wiki__find"`,
		},
		Gemini: {
			"/v1beta/models/m:streamGenerateContent?alt=sse",
			`{"generationConfig":{"thinkingConfig":{"thinkingLevel":"low"}},"systemInstruction":"rules","tools":[{"functionDeclarations":[{"name":"mcp_wiki_find"}]}],"contents":[` +
				strings.ReplaceAll(talk, "assistant", "model") + `]}`,
			`"name":"mcp_wiki_find"`,
		},
	} {
		t.Run(string(api), func(t *testing.T) {
			s := &Server{}
			s.Script(Call("find", nil))
			assert.Contains(t, post(t.Context(), s, c.path, c.body).Body.String(), c.call)

			require.Len(t, s.Turns(), 1)
			turn := s.Turns()[0]
			assert.Equal(t, api, turn.API)
			assert.Equal(t, "m", turn.Model)
			assert.Equal(t, "low", turn.Effort)
			assert.Contains(t, turn.System, "rules")
			assert.Contains(t, turn.Tools, "find")
			assert.Len(t, turn.Messages, 3)
			assert.Equal(t, "user\nnew \"MARKER-a\"\n", turn.LatestInput())
			assert.Equal(t, []string{"MARKER-a", "MARKER-a"}, turn.Markers())
		})
	}
}

func TestOnlyAnsweredTurnsUseUpTheScript(t *testing.T) {
	s := &Server{}
	s.Script(Say("scripted"))
	assert.NotContains(t, post(t.Context(), s, chatPath, chatTurn("", "A title?")).Body.String(), "scripted")
	s.Fail(Chat, Quota)
	assert.Equal(t, http.StatusTooManyRequests, post(t.Context(), s, chatPath, chatTurn("bash", "Hi")).Code)
	s.Fail(Chat, NoFault)
	assert.Contains(t, post(t.Context(), s, chatPath, chatTurn("bash", "Hi")).Body.String(), "scripted")
	assert.Contains(t, post(t.Context(), s, chatPath, chatTurn("bash", "MARKER-a")).Body.String(), "m has read 1 markers.")
	assert.Len(t, s.Requests(), 4)
	assert.Len(t, s.Turns(), 3)
}

func TestHiddenToolIsSearchedForAndThenCalled(t *testing.T) {
	s := &Server{}
	s.Script(Call("find", nil))
	assert.Contains(t, post(t.Context(), s, chatPath, chatTurn("tool_search tool_call", "Hi")).Body.String(), `"name":"tool_search"`)
	reply := post(t.Context(), s, chatPath, chatTurn("tool_search tool_call", "Found mcp__wiki__find")).Body.String()
	assert.Contains(t, reply, `"name":"tool_call"`)
	assert.Contains(t, reply, "mcp__wiki__find")
}

func TestHeldReplyLastsUntilItsRelease(t *testing.T) {
	s := &Server{}
	release := make(chan struct{})
	s.Script(Hold("wait", release))
	go post(t.Context(), s, chatPath, chatTurn("bash", "Hi"))

	turn, err := s.WaitTurn(t.Context(), 0)
	require.NoError(t, err)
	select {
	case release <- struct{}{}:
		<-turn.Done()
	case <-turn.Done():
		t.Fatal("the reply was not held")
	}
}
