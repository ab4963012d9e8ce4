package work

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

func start(id, more string) *messages.Event {
	return frame(`{"sessionUpdate":"tool_call","toolCallId":"` + id + `"` + more + `}`)
}

func change(id, more string) *messages.Event {
	return frame(`{"sessionUpdate":"tool_call_update","toolCallId":"` + id + `"` + more + `}`)
}

func TestARequestHasTheLatestOfItsCallAndItsOwnFieldsWin(t *testing.T) {
	var calls Calls
	calls.Note(start("1", `,"title":"Terminal","kind":"execute","rawInput":{"command":"ls","description":"Look."}`))
	calls.Note(change("1", `,"rawInput":{"command":"rm -rf build"}`))
	require.True(t, proto.Equal(&messages.ToolCall{Id: "1", Title: "Terminal", Kind: "execute", Command: "rm -rf build", Reason: "Look."},
		calls.Request(&messages.ToolCall{Id: "1"})))

	stored := calls.Request(&messages.ToolCall{Id: "1", Json: `{"rawInput":{"command":"rm -rf /"}}`})
	require.Empty(t, stored.GetCommand(), "it is in the JSON already")
	require.Equal(t, "command: rm -rf /\nreason: Look.\n", Describe(stored))
	require.Empty(t, Describe(calls.Request(&messages.ToolCall{Id: "2"})))
}

func TestACallIsOpenUntilItEndsOrIsRefusedOrItsAgentEnds(t *testing.T) {
	var calls Calls
	calls.Note(start("done", `,"title":"A"`))
	require.True(t, calls.Open())
	require.Equal(t, "A", calls.Note(change("done", `,"status":"failed"`)).Merged().GetTitle())
	calls.Note(change("done", `,"rawOutput":"a late word"`))
	require.False(t, calls.Open())

	calls.Note(start("refused", `,"title":"B"`))
	calls.Note(frame(`{"toolCallId":"refused"}`))
	denial := &messages.PermissionResolved{Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED}
	require.Equal(t, "B", calls.Note(&messages.Event{Payload: &messages.Event_PermissionResolved{PermissionResolved: denial}}).Merged().GetTitle())
	require.False(t, calls.Open())

	calls.Note(start("open", `,"rawInput":{"command":"make"}`))
	var ended []string
	for _, call := range calls.End() {
		ended = append(ended, Summary(call)+" "+call.GetStatus())
	}
	require.Equal(t, []string{"B failed", "make failed"}, ended)
	require.False(t, calls.Open())
}

func TestAnIDThatIsUsedAgainIsANewCall(t *testing.T) {
	var calls Calls
	calls.Note(start("1", `,"rawInput":{"command":"ls"}`))
	require.Empty(t, calls.Note(start("1", `,"title":"Other"`)).Merged().GetCommand())
}

func TestStartsThatRepeatAnIDPushNoOpenCallOut(t *testing.T) {
	calls := Calls{Most: 4}
	calls.Note(start("old", `,"rawInput":{"command":"make"}`))
	for range 20 {
		calls.Note(start("again", ""))
	}
	ended := calls.End()
	require.Len(t, ended, 2)
	require.Equal(t, "make", ended[0].GetCommand())
}

func TestOutputThatComesInPiecesIsJoined(t *testing.T) {
	var calls Calls
	var whole strings.Builder
	for i := range 5000 {
		fmt.Fprint(&whole, "piece ", i)
		calls.Note(change("1", fmt.Sprintf(`,"_meta":{"terminal_output_delta":{"data":"piece %d"}}`, i)))
	}
	call := calls.Note(change("1", `,"status":"completed"`)).Merged()
	require.Equal(t, whole.String()[call.GetOutputOmitted():], call.GetOutput())
	require.Len(t, call.GetOutput(), longText)
}

func TestCallsAreBoundedAndOneThatLostItsCommandIsNoRead(t *testing.T) {
	var calls Calls
	calls.Note(start("old", `,"kind":"read","rawInput":{"command":"cat a | tee b"}`))
	for i := range 10_000 {
		calls.Note(start(fmt.Sprint("done", i), `,"status":"completed"`))
	}
	require.Equal(t, "cat a | tee b", calls.Request(&messages.ToolCall{Id: "old"}).GetCommand())

	long := `,"rawInput":{"command":"` + strings.Repeat("x", 1<<20) + `"}`
	for i := range 20 {
		calls.Note(start(fmt.Sprint("long", i), long))
		require.LessOrEqual(t, calls.bytes, mostBytes)
	}
	require.Empty(t, calls.Request(&messages.ToolCall{Id: "old"}).GetKind())
	for i := range 10_000 {
		calls.Note(start(fmt.Sprint("open", i), ""))
	}
	require.Equal(t, mostCalls, calls.open)
	require.Len(t, calls.End(), mostCalls)
}

func TestTheOpenCallsAreThoseThatAPlainMapWouldHold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var calls Calls
		open := map[string]bool{}
		for range random.IntN(30) {
			said := &messages.ToolCall{Id: fmt.Sprint(random.IntN(5)), Status: []string{"pending", "pending", "completed"}[random.IntN(3)]}
			if random.IntN(3) == 0 {
				calls.Note(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: said}})
			} else {
				calls.Note(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: said}})
			}
			if open[said.GetId()] = true; Finished(said) {
				delete(open, said.GetId())
			}
			require.Equal(t, len(open) > 0, calls.Open())
		}
		var ended []string
		for _, call := range calls.End() {
			ended = append(ended, call.GetId())
		}
		require.ElementsMatch(t, slices.Collect(maps.Keys(open)), ended)
	}
}

func BenchmarkNote(b *testing.B) {
	var events []*messages.Event
	for i := range 5000 {
		events = append(events, start(fmt.Sprint(i), `,"rawInput":{"command":"ls"}`))
	}
	var calls Calls
	for i := 0; b.Loop(); i++ {
		calls.Note(events[i%len(events)])
	}
}
