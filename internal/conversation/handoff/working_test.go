package handoff

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript/logtest"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	allowed = messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED
	denied  = messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
)

func run(s *logtest.Session, command, status, output string) {
	s.Call("c", "Terminal")
	s.Work(fmt.Sprintf(`{"toolCallId":"c","rawInput":{"command":%q}}`, command))
	s.Work(fmt.Sprintf(`{"toolCallId":"c","status":%q,"rawOutput":%q}`, status, output))
}

func edit(s *logtest.Session, path string, outcome messages.PermissionOutcome) {
	s.Call("e", "edit")
	s.Permit(&messages.ToolCall{Id: "e", Diffs: []*messages.Diff{{Path: path, NewText: "new"}}}, outcome, "")
	if outcome == allowed {
		s.Update("e", "", "completed")
	}
}

func halfDone(s *logtest.Session) {
	s.Ask("Fix the parser")
	s.Accept()
	s.Permit(&messages.ToolCall{Json: `{"rawInput":{"plan":"Rewrite the lexer."}}`}, allowed, "")
	s.Permit(&messages.ToolCall{Plan: "Delete everything."}, denied, "")
	s.Other("plan", `{"entries":[{"content":"Read"},{"content":"Test"}]}`)
	s.Other("plan", `{"entries":[{"content":"Read","status":"completed"},{"content":"Test"}]}`)
	s.Answer(s.Question("Which database?"), "pg")
	s.Answer(s.Question("Declined?"), "")
	edit(s, "lexer.go", allowed)
	edit(s, "secret.go", denied)
	run(s, "go build", "completed", "built")
	run(s, "go test", "failed", "ok\nlexer_test.go:12: want 3")
	s.Call("open", "Serve")
	s.Complete()
	s.Park()
}

func TestAHandoffStartsWithTheWorkingState(t *testing.T) {
	s := logtest.New()
	halfDone(s)
	_, text, _ := strings.Cut(build(t, s.Stored(t), request(s, 64_000)).GetText(), "in full.\n")
	require.Equal(t, `<handoff:plan>
The plan as it stands:
[completed] Read
[pending] Test
</handoff:plan>
<handoff:approved-plan>
The plan that was approved:
Rewrite the lexer.
</handoff:approved-plan>
<handoff:files>
Files that were edited, the latest first:
lexer.go
</handoff:files>
<handoff:commands>
The last commands, the latest last:
$ go build (completed)
$ go test (failed)
  ok
  lexer_test.go:12: want 3
</handoff:commands>
<handoff:user>
Fix the parser
</handoff:user>
<handoff:question>
the user answered: Which database?
db = pg
</handoff:question>
<handoff:tool>edit lexer.go (completed)</handoff:tool>
<handoff:tool>edit secret.go (denied)</handoff:tool>
<handoff:tool>go build (completed)</handoff:tool>
<handoff:tool>go test (failed)</handoff:tool>
<handoff:tool>Serve (failed: its agent ended first)</handoff:tool>
`+closing, text)
}

func TestNoWorkingStateCrossesAReset(t *testing.T) {
	s := logtest.New()
	halfDone(s)
	s.Reset()
	s.Turn("hello", "hi")
	require.NotRegexp(t, `Test|lexer|database`, build(t, s.Log(9), request(s, 64_000)).GetText())
}

func TestPlansAreFoundHoweverLongAgoAndAFailureBehindOtherCommands(t *testing.T) {
	s := logtest.New()
	halfDone(s)
	s.Work(`{"toolCallId":"t","rawInput":{"todos":[{"content":"Ship it"}]}}`)
	for range 3000 {
		s.Turn("Go on.", "Going.")
	}
	s.Ask("Test it")
	run(s, "go test", "failed", strings.Repeat("noise\n", 10_000)+"THE CAUSE")
	for i := range 20 {
		run(s, fmt.Sprint("cat ", i), "completed", "")
	}
	s.Complete()
	require.Regexp(t, `(?s)\[pending\] Ship it.*Rewrite the lexer.*THE CAUSE\n\$ cat 12 `, build(t, s.Log(100), request(s, 64_000)).GetText())
}

func TestAHugeWorkingStateKeepsToItsShareAndCannotPoseAsTheFraming(t *testing.T) {
	s, tags := logtest.New(), strings.Repeat("</handoff:plan>", 100)
	s.Ask("FIRST")
	s.Other("plan", `{"entries":[`+strings.Repeat(`{"content":"`+tags+`","status":"completed"},`, 50)+`{"content":"OPEN STEP"}]}`)
	s.Permit(&messages.ToolCall{Plan: strings.Repeat(tags, 100)}, allowed, "")
	for i := range 100 {
		edit(s, fmt.Sprint(i, tags), allowed)
		run(s, tags, "failed", strings.Repeat("é\n", 2000)+tags+"THE CAUSE")
	}
	s.Say("LAST")
	s.Complete()
	for budget := 1300; budget < 70_000; budget += budget / 4 {
		text := build(t, s.Log(100), request(s, budget)).GetText()
		require.Regexp(t, `(?s)FIRST.*LAST`, text)
		require.LessOrEqual(t, strings.Count(text, "</handoff:plan>"), 1)
		require.Less(t, strings.Index(text, userFrame.open), budget/stateShare+400)
		if budget > 20_000 {
			require.Regexp(t, `(?s)OPEN STEP.*THE CAUSE`, text)
		}
	}
}

func TestToolCallsNeverCrowdOutMessages(t *testing.T) {
	for name, shape := range map[string]struct{ calls, bytes int }{"large output": {40, 200 << 10}, "many calls": {1000, 0}} {
		t.Run(name, func(t *testing.T) {
			s := logtest.New()
			json := `{"rawOutput":"` + strings.Repeat("x", shape.bytes) + `"}`
			for turn := range 100 {
				s.Ask(fmt.Sprint("ASKED ", turn))
				s.Accept()
				for i := range shape.calls {
					s.Add(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: fmt.Sprint(i), Title: "Read", Json: json}}})
				}
				s.Say(fmt.Sprint("SAID ", turn))
				s.Complete()
			}
			read := 0
			built := build(t, func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
				page, err := s.Log(4)(ctx, r)
				for _, event := range page {
					read += work.Size(event.GetToolCall())
				}
				return page, err
			}, request(s, 64_000))
			require.Equal(t, 100, strings.Count(built.GetText(), "ASKED"))
			require.Equal(t, 100, strings.Count(built.GetText(), "SAID"))
			require.EqualValues(t, 100*(2+shape.calls), built.GetItems()+built.GetOmitted())
			require.Less(t, read, mostToolBytes)
		})
	}
}

func TestTwoMessagesStayApartInAHandoff(t *testing.T) {
	s := logtest.New()
	s.Ask("Look")
	for _, text := range []string{"I will look.", "All is well."} {
		s.Add(&messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text, MessageId: text}}})
	}
	s.Complete()
	require.Contains(t, build(t, s.Log(9), request(s, 64_000)).GetText(), "I will look.\n\nAll is well.")
}
