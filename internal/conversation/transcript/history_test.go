package transcript_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func show(kind messages.HistoryKind, text string) string {
	return strings.TrimPrefix(kind.String(), "HISTORY_KIND_") + " " + text
}

func history(t *testing.T, log transcript.Log, size uint32) []string {
	t.Helper()
	var all []string
	for token := ""; ; {
		page, err := transcript.History(t.Context(), log, size, token)
		require.NoError(t, err)
		require.LessOrEqual(t, len(page.GetItems()), int(size))
		require.True(t, token == "" || len(page.GetItems()) > 0, "a token led to an empty page")
		for _, item := range page.GetItems() {
			all = append(all, show(item.GetKind(), item.GetText()))
		}
		if token = page.GetNextPageToken(); token == "" {
			return all
		}
	}
}

func TestHistoryTellsTheWholeStoryInOrder(t *testing.T) {
	s := logtest.New()
	s.Ask("first")
	s.Say("Let ")
	second, dropped := s.Queue("second"), s.Queue("dropped")
	s.End(dropped, messages.RunStatus_RUN_STATUS_CANCELLED)
	s.Think("reasoning")
	s.Say("me look.")
	s.Accept()
	s.Call("1", "bash")
	s.Say("Waiting.")
	s.Update("1", "go test\n./...", "failed")
	s.Complete()

	s.Start(second)
	s.Send(second)
	s.Say("Prompt is too long")
	s.EndAttempt(&messages.AttemptEnded{Refused: true})
	s.Add(&messages.Event{Payload: &messages.Event_HandoffRecorded{HandoffRecorded: &messages.HandoffRecorded{Text: "handoff"}}})
	s.Add(&messages.Event{Payload: &messages.Event_TransferRecorded{TransferRecorded: &messages.TransferRecorded{
		Reason: messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED, ToAgent: "a"}}})
	s.Send(second)
	s.Say("Working")
	steer := s.Steer("instead")
	s.Say(" on it")
	s.EndAttempt(&messages.AttemptEnded{})
	s.Send(steer)
	s.Say("Done.")
	s.Complete()
	s.Reset()
	s.Say("Between turns.")
	s.Add(&messages.Event{Payload: &messages.Event_AgentSwitched{AgentSwitched: &messages.AgentSwitched{Agent: "b"}}})

	unsent := s.Ask("never left")
	s.EndAttempt(&messages.AttemptEnded{Unsent: true})
	s.End(unsent, messages.RunStatus_RUN_STATUS_FAILED)
	s.Start(s.Queue("starting"))
	s.Queue("queued")

	log := s.Stored(t)
	for _, size := range []uint32{1, 2, 3, 100} {
		require.Equal(t, []string{
			"USER first", "AGENT Let me look.", "USER dropped", fmt.Sprintf("NOTICE run %d cancelled", dropped),
			"TOOL go test ./... (failed)", "AGENT Waiting.",
			"USER second", "NOTICE conversation carried over to a: context exhausted", "AGENT Working on it", "USER instead", "AGENT Done.",
			"NOTICE context reset", "AGENT Between turns.", "NOTICE switched to b",
			"USER never left", fmt.Sprintf("NOTICE run %d failed", unsent), "USER starting",
		}, history(t, log, size))
	}
}

func TestImagesAndFilesAreMentioned(t *testing.T) {
	s := logtest.New()
	image := &messages.Content{Block: &messages.Content_Image{Image: &messages.Image{MimeType: "image/png", Data: []byte("pixels")}}}
	s.Ask("look", &messages.Content{Block: &messages.Content_Text{Text: "look"}}, image,
		&messages.Content{Block: &messages.Content_File{File: &messages.File{Uri: "file:///a.txt", Data: []byte("bytes")}}},
		&messages.Content{Block: &messages.Content_File{File: &messages.File{Uri: "data:,bytes", Name: "b.txt"}}})
	s.Add(&messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Content: image}}})
	require.Equal(t, []string{"USER look\n[image: image/png]\n[file: file:///a.txt]\n[file: b.txt]", "AGENT [image: image/png]"}, history(t, s.Stored(t), 9))
}

func TestAgentSeesExactlyWhatWasSentAndSaid(t *testing.T) {
	for seed := range uint64(300) {
		c := logtest.Random(seed)
		var want, got []string
		for _, item := range c.Items {
			want = append(want, show(item.Kind, item.Text))
		}
		// Each item is read by a new reader, from a token.
		for at := transcript.After(c.State().GetTranscript().GetResetSeq()); ; {
			reader := transcript.NewReader(c.Log(1+seed%9), at)
			item, err := reader.Next(t.Context())
			require.NoError(t, err)
			if item == nil {
				break
			}
			got = append(got, show(item.GetKind(), item.GetText()))
			at, _ = transcript.Parse(reader.Position().Token([]byte("key")), []byte("key"))
		}
		require.Equal(t, want, got, "seed %d", seed)
	}
}

func TestEveryPageSizeGivesEachMessageOnce(t *testing.T) {
	for seed := range uint64(200) {
		c := logtest.Random(seed)
		whole := history(t, c.Log(1000), 1000)
		require.Equal(t, whole, history(t, c.Log(1+seed%7), uint32(1+seed%5)), "seed %d", seed)
		var want, got []string
		for _, event := range c.Events[:len(c.Events)-1] {
			if message := event.GetUserMessage(); message != nil {
				want = append(want, "USER "+message.GetText())
			}
		}
		for _, line := range whole {
			if strings.HasPrefix(line, "USER ") {
				got = append(got, line)
			}
		}
		require.Subset(t, want, got, "seed %d", seed)
		require.Len(t, got, len(want)+1-len(c.State().GetQueue()), "seed %d", seed)
	}
}

func TestLongItemsMakeShortPages(t *testing.T) {
	s := logtest.New()
	for range 3 {
		s.Turn("go", strings.Repeat("x", 2<<20))
	}
	page, err := transcript.History(t.Context(), s.Stored(t), 100, "")
	require.NoError(t, err)
	require.Len(t, page.GetItems(), 2)
	require.Len(t, page.GetItems()[1].GetText(), 2<<20)
	require.NotEmpty(t, page.GetNextPageToken())
}

func TestCallsThatNeverFinishAreNotReadAgainAndAgain(t *testing.T) {
	s := logtest.New()
	s.Ask("go")
	s.Accept()
	for i := range 20_000 {
		s.Call(fmt.Sprint(i), "read")
	}
	read := 0
	counted := func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
		events, err := s.Log(100)(ctx, r)
		read += len(events)
		return events, err
	}
	require.Len(t, history(t, counted, 1000), 20_001)
	require.Less(t, read, 4*len(s.Events))
}

func TestBadTokenIsInvalid(t *testing.T) {
	long, short := logtest.New(), logtest.New()
	long.Turn("one", "1")
	long.Turn("two", "2")
	page, err := transcript.History(t.Context(), long.Log(9), 3, "")
	require.NoError(t, err)
	token := page.GetNextPageToken()
	for _, bad := range []string{"7", "not a token", token[:len(token)-2], token + "AA", token} {
		_, err := transcript.History(t.Context(), short.Log(9), 0, bad)
		require.Equal(t, fault.Invalid, fault.From(err, fault.Internal).GetCode(), bad)
	}
}

func TestStoreErrorIsNeverAShorterHistory(t *testing.T) {
	c, broken := logtest.Random(3), errors.New("disk gone")
	for fail := 0; ; fail++ {
		reads := 0
		_, err := transcript.History(t.Context(), func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
			if reads++; reads == fail+1 {
				return nil, broken
			}
			return c.Log(5)(ctx, r)
		}, 30, "")
		if reads <= fail {
			require.Positive(t, fail)
			return
		}
		require.ErrorIs(t, err, broken)
	}
}

func FuzzToken(f *testing.F) {
	f.Add(transcript.After(5).Token(nil))
	log := logtest.Random(1).Log(10)
	f.Fuzz(func(t *testing.T, token string) {
		if _, err := transcript.History(t.Context(), log, 5, token); err != nil {
			require.Equal(t, fault.Invalid, fault.From(err, fault.Internal).GetCode())
		}
	})
}

func TestHistorySaysWhatWasDoneAskedAndDenied(t *testing.T) {
	s := logtest.New()
	s.Ask("go")
	s.Accept()
	for _, text := range []string{"I will look.", "All is well."} {
		s.Add(&messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text, MessageId: text}}})
	}
	s.Other("notice", `{"title":"The model is slow"}`)
	s.Call("1", "Terminal")
	s.Work(`{"toolCallId":"1","status":"completed","rawInput":{"command":"go test"},"rawOutput":{"output":"FAIL","metadata":{"exit":2}}}`)
	s.Call("2", "Terminal")
	s.Permit(&messages.ToolCall{Id: "2", Command: "rm -rf build"}, messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED, "rm *")
	s.Answer(s.Question("Which database?"), "pg")
	s.Answer(s.Question("Sure?"), "")
	s.Call("3", "Build")
	s.Call("4", "Serve")
	s.Complete()
	s.Turn("again")
	s.Update("3", "", "completed")
	s.Park()
	s.Call("5", "Still going")
	for _, size := range []uint32{1, 2, 100} {
		require.Equal(t, []string{
			"USER go", "AGENT I will look.\n\nAll is well.", "NOTICE The model is slow", "TOOL go test (failed: exit status 2)",
			"TOOL rm -rf build (denied)", "NOTICE permission denied: rm -rf build (by the rule rm *)",
			"NOTICE question: Which database?", "NOTICE the user answered: Which database?\ndb = pg",
			"NOTICE question: Sure?", "NOTICE question declined",
			"TOOL Build (completed)", "TOOL Serve (failed: its agent ended first)", "USER again", "TOOL Still going (pending)",
		}, history(t, s.Log(3), size))
	}
}
