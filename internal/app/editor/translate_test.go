package editor

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/messages"
)

// told gives events to a translator, and returns one field of each update that results.
func told(t *testing.T, s *translator, path string, events ...string) string {
	t.Helper()
	for _, text := range events {
		event := new(messages.Event)
		require.NoError(t, protojson.Unmarshal([]byte(text), event))
		s.take(event, false)
	}
	updates, err := json.Marshal(s.drain())
	require.NoError(t, err)
	return gjson.GetBytes(updates, "#."+path).Raw
}

func TestRefusedAttemptsTextIsNoReply(t *testing.T) {
	const (
		excuse  = `{"attempt":1,"agentMessage":{"text":"Credit balance is too low"}}`
		refused = `{"attempt":1,"attemptEnded":{"refused":true,"cause":{"message":"out of credit"}}}`
		again   = `{"attempt":2,"attemptStarted":{}}`
		reply   = `{"attempt":2,"agentMessage":{"text":"Done."}}`
	)
	require.JSONEq(t, `[["notice","attempt 2, after: out of credit"],["agent_message_chunk","Done."]]`,
		told(t, newTranslator(true), "[sessionUpdate,title,content.text]", excuse, refused, again, reply), "text that was not shown yet is left out")

	live := newTranslator(true)
	require.JSONEq(t, `["Credit balance is too low"]`, told(t, live, "content.text", excuse))
	require.JSONEq(t, `[["\n\n"],["the text above was the agent's error, and no reply"],["attempt 2, after: out of credit"],["Done."]]`,
		told(t, live, "[title,content.text]", refused, again, reply))
}

func TestQueuedMessageIsShownWhenItsRunStarts(t *testing.T) {
	require.JSONEq(t, `["one","a","b","two"]`, told(t, newTranslator(true), "content.text",
		`{"run":1,"userMessage":{"text":"one"}}`, `{"run":1,"runStarted":{}}`, `{"run":1,"agentMessage":{"text":"a"}}`,
		`{"run":4,"userMessage":{"text":"two"}}`, `{"run":1,"agentMessage":{"text":"b"}}`, `{"run":1,"runEnded":{}}`, `{"run":4,"runStarted":{}}`))
}

func TestToolCallsEndWithTheirAttempt(t *testing.T) {
	require.JSONEq(t, `[["a"],["b"],["a","completed"],["b","failed"]]`, told(t, newTranslator(true), "[toolCallId,status]",
		`{"toolCall":{"id":"a"}}`, `{"toolCall":{"id":"b"}}`, `{"toolCallUpdate":{"id":"a","status":"completed"}}`,
		`{"attemptEnded":{"cause":{"message":"it died"}}}`))
}

func TestUpdatesKeepAllThatTheProtocolAllows(t *testing.T) {
	const details = `{"rawInput":{"n":1},"locations":[{"path":"/a","line":2},{"path":"/b","line":-1},{}],"_meta":{"terminal_info":{}},"content":[` +
		`{"type":"terminal","terminalId":"t"},{"type":"diff","path":"/a","oldText":null,"newText":"x"},{"type":"content","content":{"type":"text","text":"out"}}]}`
	call, err := json.Marshal(callUpdate(&messages.ToolCall{Id: "1", Kind: "magic", Status: "odd", Json: details}, true))
	require.NoError(t, err)
	require.JSONEq(t, `{"sessionUpdate":"tool_call","toolCallId":"1","title":"magic","kind":"other","rawInput":{"n":1},"locations":[{"path":"/a","line":2},{"path":"/b"}],
		"content":[{"type":"diff","path":"/a","newText":"x"},{"type":"content","content":{"type":"text","text":"out"}}]}`, string(call))

	require.JSONEq(t, `[
		{"sessionUpdate":"plan","entries":[{"content":"Test","priority":"medium","status":"in_progress"}]},
		{"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":0.5,"currency":"USD"}},
		{"sessionUpdate":"agent_thought_chunk","content":{"type":"text","text":"Hm."}}]`,
		told(t, newTranslator(false), "@this",
			`{"otherUpdate":{"kind":"plan","json":"{\"entries\":[{\"content\":\"Test\",\"status\":\"in_progress\"}]}"}}`, `{"otherUpdate":{"kind":"novel","json":"{}"}}`,
			`{"usage":{"used":1}}`, `{"usage":{"used":1,"window":2,"cost":0.5,"currency":"USD"}}`, `{"agentThought":{"text":"Hm."}}`))
}
