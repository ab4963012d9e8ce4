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
		event.Seq = s.after + 1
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
		told(t, newTranslator(abilities{notices: true}), "[sessionUpdate,title,content.text]", excuse, refused, again, reply), "text that was not shown yet is left out")

	live := newTranslator(abilities{notices: true})
	require.JSONEq(t, `["Credit balance is too low"]`, told(t, live, "content.text", excuse))
	require.JSONEq(t, `[["\n\n"],["the text above was the agent's error, and no reply"],["attempt 2, after: out of credit"],["Done."]]`,
		told(t, live, "[title,content.text]", refused, again, reply))
}

func TestQueuedMessageIsShownWhenItsRunStarts(t *testing.T) {
	require.JSONEq(t, `["one","a","b","two"]`, told(t, newTranslator(abilities{notices: true}), "content.text",
		`{"run":1,"userMessage":{"text":"one"}}`, `{"run":1,"runStarted":{}}`, `{"run":1,"agentMessage":{"text":"a"}}`,
		`{"run":4,"userMessage":{"text":"two"}}`, `{"run":1,"agentMessage":{"text":"b"}}`, `{"run":1,"runEnded":{}}`, `{"run":4,"runStarted":{}}`))
}

func TestToolCallsEndWithTheirAttempt(t *testing.T) {
	require.JSONEq(t, `[["a"],["b"],["a","completed"],["b","failed"]]`, told(t, newTranslator(abilities{notices: true}), "[toolCallId,status]",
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
		told(t, newTranslator(abilities{}), "@this",
			`{"otherUpdate":{"kind":"plan","json":"{\"entries\":[{\"content\":\"Test\",\"status\":\"in_progress\"}]}"}}`, `{"otherUpdate":{"kind":"novel","json":"{}"}}`,
			`{"usage":{"used":1}}`, `{"usage":{"used":1,"window":2,"cost":0.5,"currency":"USD"}}`, `{"agentThought":{"text":"Hm."}}`))
}

func TestToolCallsEndOnceWithTheirAgent(t *testing.T) {
	require.JSONEq(t, `[["a"],["b"],["b","failed"],["a","failed"]]`, told(t, newTranslator(abilities{}), "[toolCallId,status]",
		`{"toolCall":{"id":"a"}}`, `{"attemptEnded":{}}`, `{"toolCall":{"id":"b"}}`, `{"attemptEnded":{"cause":{"message":"it died"}}}`,
		`{"executionStopped":{}}`, `{"executionStarted":{}}`))
}

func TestMessagesAreNeverGlued(t *testing.T) {
	require.JSONEq(t, `[["1","One"],["1","."],["3","\n\nTwo."],[],["5","\n\nThree."],["7","\n\nLater."],["9","Next."]]`,
		told(t, newTranslator(abilities{}), "[messageId,content.text]",
			`{"agentMessage":{"text":"One","messageId":"a"}}`, `{"agentMessage":{"text":".","messageId":"a"}}`, `{"agentMessage":{"text":"Two.","messageId":"b"}}`,
			`{"toolCall":{"id":"c"}}`, `{"agentMessage":{"text":"Three."}}`, `{"attemptEnded":{}}`, `{"agentMessage":{"text":"Later."}}`,
			`{"runStarted":{}}`, `{"agentMessage":{"text":"Next."}}`))
}

func TestDenialNamesItsCallAndItsCause(t *testing.T) {
	const asked = `{"permissionRequested":{"id":1,"automatic":true,"toolCall":{"title":"Terminal","command":"rm -r x"}}}`
	require.JSONEq(t, `["permission denied by the rule \"rm *\": rm -r x","permission denied by the session's policy: rm -r x"]`,
		told(t, newTranslator(abilities{notices: true}), "title",
			asked, `{"permissionResolved":{"id":1,"outcome":"PERMISSION_OUTCOME_DENIED","rule":"rm *"}}`,
			asked, `{"permissionResolved":{"id":1,"outcome":"PERMISSION_OUTCOME_DENIED"}}`,
			asked, `{"permissionResolved":{"id":1,"outcome":"PERMISSION_OUTCOME_ALLOWED"}}`))
}

func TestNoticesAndCompactionTakeTheFormThatTheEditorKnows(t *testing.T) {
	events := []string{
		`{"otherUpdate":{"kind":"notice","notice":{"severity":"warning","text":"Slow"}}}`,
		`{"otherUpdate":{"kind":"compaction_update","json":"{\"compactionId\":\"c\",\"status\":\"completed\"}"}}`,
	}
	require.JSONEq(t, `[{"sessionUpdate":"notice","severity":"warning","title":"Slow"},{"sessionUpdate":"compaction_update","compactionId":"c","status":"completed"}]`,
		told(t, newTranslator(abilities{notices: true, compaction: true}), "@this", events...))
	require.JSONEq(t, `[["agent_thought_chunk","\n[runtime: Slow]\n"],["agent_thought_chunk","\n[runtime: the agent compacted its context]\n"]]`,
		told(t, newTranslator(abilities{}), "[sessionUpdate,content.text]", events...))
}

func TestRequestCarriesTheMergedCall(t *testing.T) {
	s := newTranslator(abilities{})
	require.JSONEq(t, `["cd x ⏎ make"]`, told(t, s, "title",
		`{"toolCall":{"id":"a","title":"Terminal","kind":"execute","command":"cd x\nmake","diffs":[{"path":"/a","oldText":"1","newText":"2"}]}}`,
		`{"permissionRequested":{"id":2,"toolCall":{"id":"a","reason":"To build"}}}`))
	open := s.requests[2]
	call, err := json.Marshal(requestedCall(open.event.GetPermissionRequested().GetToolCall(), open.call.Merged()))
	require.NoError(t, err)
	require.JSONEq(t, `{"toolCallId":"a","title":"cd x ⏎ make","kind":"execute","rawInput":{"command":"cd x\nmake"},"locations":[{"path":"/a"}],"content":[
		{"type":"content","content":{"type":"text","text":"    cd x\n    make"}},{"type":"content","content":{"type":"text","text":"To build"}},
		{"type":"diff","path":"/a","oldText":"1","newText":"2"}]}`, string(call))
}

func TestTheRuntimesOwnMessagesAreNotices(t *testing.T) {
	require.JSONEq(t, `[["notice","check failed: make (exit status 1)\n\n    # a\n    b\n"],["notice","the agent is given the check's output"],["user_message_chunk"]]`,
		told(t, newTranslator(abilities{notices: true}), "[sessionUpdate,title]",
			`{"checkEnded":{"check":"make","exitCode":1,"output":"# a\rb"}}`,
			`{"userMessage":{"steer":true,"origin":"ORIGIN_CHECK","text":"It said"}}`, `{"userMessage":{"steer":true,"text":"Stop that"}}`))
}

func TestAChildsRequestSaysWhoseItIsAndIsNoCallOfTheParents(t *testing.T) {
	s := newTranslator(abilities{})
	told(t, s, "title", `{"toolCall":{"id":"a","command":"ls"}}`,
		`{"permissionRequested":{"id":2,"child":{"session":"c","name":"s-1"},"toolCall":{"id":"a","title":"Touch it"}}}`)
	call := s.requests[2].toolCall()
	require.Equal(t, []any{"c/a", "child s-1: Touch it", nil}, []any{call["toolCallId"], call["title"], call["rawInput"]})
}
