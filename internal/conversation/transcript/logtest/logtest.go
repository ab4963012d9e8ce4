// Package logtest writes session logs for the tests of the packages that read them.
package logtest

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

// Session is a log that is being written.
type Session struct {
	Events []*messages.Event
	// Run is the run in progress, or zero.
	Run     uint64
	attempt uint32
}

// New returns the log of a session that was just created.
func New() *Session {
	s := &Session{}
	s.Add(&messages.Event{Payload: &messages.Event_SessionCreated{SessionCreated: &messages.SessionCreated{Id: "id", Name: "name", Agent: "a"}}})
	return s
}

// Seq returns the number of the last event.
func (s *Session) Seq() uint64 { return uint64(len(s.Events)) }

// Add appends an event, which belongs to the run in progress unless it names another.
func (s *Session) Add(event *messages.Event) uint64 {
	event.Seq = s.Seq() + 1
	if event.GetRun() == 0 {
		event.Run, event.Attempt = s.Run, s.attempt
	}
	s.Events = append(s.Events, event)
	return event.GetSeq()
}

// Queue logs a message, and returns its run.
func (s *Session) Queue(text string, content ...*messages.Content) uint64 {
	return s.Add(&messages.Event{Run: s.Seq() + 1, Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: text, Content: content}}})
}

// Steer logs a message for the run in progress.
func (s *Session) Steer(text string) uint64 {
	return s.Add(&messages.Event{Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: text, Steer: true}}})
}

// Start starts a queued run.
func (s *Session) Start(run uint64) {
	s.Run, s.attempt = run, 0
	s.Add(&messages.Event{Payload: &messages.Event_RunStarted{RunStarted: &messages.RunStarted{}}})
}

// Send starts an attempt, and sends messages if there are any.
func (s *Session) Send(seqs ...uint64) {
	s.attempt++
	s.Add(&messages.Event{Payload: &messages.Event_AttemptStarted{AttemptStarted: &messages.AttemptStarted{}}})
	if len(seqs) > 0 {
		s.Add(&messages.Event{Payload: &messages.Event_PromptSent{PromptSent: &messages.PromptSent{Messages: slices.Clone(seqs)}}})
	}
}

// Ask queues a message, starts its run and sends it.
func (s *Session) Ask(text string, content ...*messages.Content) uint64 {
	run := s.Queue(text, content...)
	s.Start(run)
	s.Send(run)
	return run
}

// Say logs pieces of a reply.
func (s *Session) Say(pieces ...string) {
	for _, text := range pieces {
		s.Add(&messages.Event{Payload: &messages.Event_AgentMessage{AgentMessage: &messages.AgentMessage{Text: text}}})
	}
}

// Think logs reasoning.
func (s *Session) Think(text string) {
	s.Add(&messages.Event{Payload: &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{Text: text}}})
}

// Accept logs that the prompt was accepted.
func (s *Session) Accept() {
	s.Add(&messages.Event{Payload: &messages.Event_PromptAccepted{PromptAccepted: &messages.PromptAccepted{}}})
}

// Call logs the start of a tool call.
func (s *Session) Call(id, title string) {
	s.Add(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{Id: id, Title: title, Status: "pending"}}})
}

// Update logs a change to a tool call.
func (s *Session) Update(id, title, status string) {
	s.Add(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: id, Title: title, Status: status}}})
}

// Work logs a tool call, or a change to one, as an agent sent it.
func (s *Session) Work(update string) {
	field := func(key string) string { return gjson.Get(update, key).Str }
	call := &messages.ToolCall{Id: field("toolCallId"), Title: field("title"), Kind: field("kind"), Status: field("status"), Json: update}
	if field("sessionUpdate") == "tool_call" {
		s.Add(&messages.Event{Payload: &messages.Event_ToolCall{ToolCall: call}})
	} else {
		s.Add(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: call}})
	}
}

// Other logs an update of another kind.
func (s *Session) Other(kind, json string) {
	s.Add(&messages.Event{Payload: &messages.Event_OtherUpdate{OtherUpdate: &messages.OtherUpdate{Kind: kind, Json: json}}})
}

// Permit logs a permission request and its answer.
func (s *Session) Permit(call *messages.ToolCall, outcome messages.PermissionOutcome, rule string) {
	id := s.Add(&messages.Event{Payload: &messages.Event_PermissionRequested{PermissionRequested: &messages.PermissionRequested{Id: s.Seq() + 1, ToolCall: call}}})
	s.Add(&messages.Event{Payload: &messages.Event_PermissionResolved{PermissionResolved: &messages.PermissionResolved{Id: id, Outcome: outcome, Rule: rule}}})
}

// Question logs a question with the one field "db", and returns its id.
func (s *Session) Question(text string) uint64 {
	asked := &messages.QuestionAsked{Id: s.Seq() + 1, Text: text, Fields: []*messages.QuestionField{{Name: "db", Type: "string"}}}
	return s.Add(&messages.Event{Payload: &messages.Event_QuestionAsked{QuestionAsked: asked}})
}

// Answer logs the answer to a question. An empty one declines it.
func (s *Session) Answer(id uint64, value string) {
	answer := &messages.QuestionAnswered{Id: id, Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_DECLINED}
	if value != "" {
		answer.Outcome = messages.QuestionOutcome_QUESTION_OUTCOME_ANSWERED
		answer.Values = &structpb.Struct{Fields: map[string]*structpb.Value{"db": structpb.NewStringValue(value)}}
	}
	s.Add(&messages.Event{Payload: &messages.Event_QuestionAnswered{QuestionAnswered: answer}})
}

// Park logs an execution that has stopped.
func (s *Session) Park() {
	s.Add(&messages.Event{Payload: &messages.Event_ExecutionStarted{ExecutionStarted: &messages.ExecutionStarted{}}})
	s.Add(&messages.Event{Payload: &messages.Event_ExecutionStopped{ExecutionStopped: &messages.ExecutionStopped{}}})
}

// EndAttempt ends the open attempt.
func (s *Session) EndAttempt(ended *messages.AttemptEnded) {
	s.Add(&messages.Event{Payload: &messages.Event_AttemptEnded{AttemptEnded: ended}})
}

// End ends a run, queued or not.
func (s *Session) End(run uint64, status messages.RunStatus) {
	s.Add(&messages.Event{Run: run, Payload: &messages.Event_RunEnded{RunEnded: &messages.RunEnded{Status: status}}})
	if run == s.Run {
		s.Run, s.attempt = 0, 0
	}
}

// Complete ends the attempt and its run well.
func (s *Session) Complete() {
	s.EndAttempt(&messages.AttemptEnded{})
	s.End(s.Run, messages.RunStatus_RUN_STATUS_COMPLETED)
}

// Turn logs a whole run.
func (s *Session) Turn(message string, reply ...string) {
	s.Ask(message)
	s.Say(reply...)
	s.Accept()
	s.Complete()
}

// Reset logs a reset.
func (s *Session) Reset() uint64 {
	return s.Add(&messages.Event{Payload: &messages.Event_ContextReset{ContextReset: &messages.ContextReset{}}})
}

// State folds the log.
func (s *Session) State() *state.State { return state.New().With(s.Events...) }

// Log reads the events from memory, n at a time, to put the edges of pages anywhere.
func (s *Session) Log(n uint64) transcript.Log {
	return func(_ context.Context, r store.Range) ([]*messages.Event, error) {
		start, end := r.After, s.Seq()
		if r.Through > 0 {
			end = min(end, r.Through)
		}
		switch {
		case start >= end:
			return nil, nil
		case r.Backward:
			return s.Events[end-min(n, end-start) : end], nil
		}
		return s.Events[start:min(start+n, end)], nil
	}
}

// Stored writes the events so far to a new SQLite store, and reads them from there.
func (s *Session) Stored(t testing.TB) transcript.Log {
	t.Helper()
	db, err := sqlite.Open(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	info := &messages.SessionInfo{Id: "id", Name: "name"}
	for events := range slices.Chunk(s.Events, 20_000) {
		require.NoError(t, db.Append(t.Context(), []store.Batch{{Session: "id", Epoch: 1, Events: events, Info: info}})[0])
	}
	return func(ctx context.Context, r store.Range) ([]*messages.Event, error) { return db.Read(ctx, "id", r) }
}
