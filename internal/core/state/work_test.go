package state

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

func TestARequestThatOvertookItsCallGainsWhatItLacks(t *testing.T) {
	asked := New().With(event.List(&messages.PermissionRequested{ToolCall: &messages.ToolCall{Id: "1", Title: "Own"}})...)
	later := asked
	for _, call := range []*messages.ToolCall{{Id: "2", Reason: "another call's"}, {Id: "1", Title: "Terminal", Json: `{"rawInput":{"command":"make"}}`}} {
		later = later.With(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: call}})
	}
	call := later.GetRequests()[0].GetToolCall()
	require.Equal(t, []string{"Terminal", "make", ""}, []string{call.GetTitle(), call.GetCommand(), call.GetReason()})
	require.Empty(t, asked.GetRequests()[0].GetToolCall().GetCommand(), "the earlier state is unchanged")
}

func editOf(path, text string) string {
	return fmt.Sprintf(`{"rawInput":{"file_path":%q,"old_string":"old","new_string":%q}}`, path, text)
}

func TestAnOpenRequestFollowsItsCall(t *testing.T) {
	s := New().With(event.List(&messages.PermissionRequested{ToolCall: &messages.ToolCall{Id: "1", Kind: "edit", Json: editOf("/a", "first")}})...)
	for _, call := range []*messages.ToolCall{{Id: "1", Json: editOf("/b", "second")}, {Id: "1", Kind: "read", Reason: "To look"}} {
		s = s.With(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}})
	}
	call := s.GetRequests()[0].GetToolCall()
	require.Equal(t, "paths: /b\nreason: To look\nchanges to /b:\n  -old\n  +second\n", work.Describe(call))
	require.Equal(t, "edit", call.GetKind(), "it does not become a read")
}

func TestAFewEventsGiveARequestWholeHoweverOftenItChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	some := func() *messages.ToolCall {
		word := pick("a", "b", "c")
		return &messages.ToolCall{
			Id: pick("1", "2"), Title: pick("", "", word), Kind: pick("", "", "read", "search", "edit", "execute"), Status: pick("", "pending", "in_progress"),
			Reason: pick("", "", "", word),
			Json:   pick("", "", editOf(word, pick("x", "y")), `{"rawInput":{"command":"`+word+`"}}`, `{"rawInput":{"sql":"`+word+`"}}`, `{"locations":[{"path":"`+word+`"}]}`),
		}
	}
	for range 10 {
		s, log := New(), []*messages.Event(nil)
		for seq := uint64(1); seq <= 100; seq++ {
			e := &messages.Event{Seq: seq, Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: some()}}
			if seq == 1 || seq == 2 || seq == 10 {
				call := some()
				call.Output = fmt.Sprintf("%*s", wholeRequests, "")
				e.Payload = &messages.Event_PermissionRequested{PermissionRequested: &messages.PermissionRequested{Id: seq, ToolCall: call}}
			}
			s, log = s.With(e), append(log, e)

			entry := s.Entry()
			require.NotEmpty(t, entry.GetRequestEvents())
			require.LessOrEqual(t, len(s.GetRequestSources()), 9*len(s.GetRequests()), "the one that opened it, and one for each field that changes")
			var sources []*messages.Event
			for _, at := range entry.GetRequestEvents() {
				sources = append(sources, log[at-1])
			}
			FillRequests(entry, sources)
			require.True(t, proto.Equal(s.Info(), entry), "after %d events", seq)
		}
	}
}
