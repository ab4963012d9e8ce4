package testkit

import (
	"context"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Session is a session with a probe on its log. Its own methods fail the test
// where those of [agentruntime.Session] return an error.
type Session struct {
	*agentruntime.Session

	kit          *Kit
	mark, cursor uint64
}

// Prompt queues a message that starts with the text.
func (s *Session) Prompt(text string, more ...agentruntime.Input) *Run {
	s.kit.t.Helper()
	run, err := s.Session.Prompt(s.kit.Context(), append([]agentruntime.Input{agentruntime.Text(text)}, more...)...)
	s.requireNoError(err)
	return &Run{session: s, id: run.ID()}
}

// Stop ends whatever the session is doing, and returns once it has ended.
func (s *Session) Stop() {
	s.kit.t.Helper()
	s.requireNoError(s.Session.Stop(s.kit.Context()))
}

// Info returns the session's state.
func (s *Session) Info() *messages.SessionInfo {
	s.kit.t.Helper()
	info, err := s.Session.Info(s.kit.Context())
	s.requireNoError(err)
	return info
}

// Mark makes Expect, Stored and RequireNo overlook all that is stored so far.
func (s *Session) Mark() {
	s.kit.t.Helper()
	s.mark = uint64(len(s.log()))
	s.cursor = s.mark
}

// Expect waits until events that match the patterns are published, in that order, and returns
// the last. It passes over other events, and goes on where the previous call ended.
func (s *Session) Expect(patterns ...proto.Message) (last *messages.Event) {
	s.kit.t.Helper()
	for _, pattern := range patterns {
		var err error
		if last, err = s.next(asEvent(pattern)); last == nil {
			s.kit.t.Fatalf("expected %s: %v\n%s", describe(asEvent(pattern)), err, describeLog(s.log(), s.cursor))
		}
		s.cursor = last.GetSeq()
	}
	return last
}

// Stored returns the events since the mark that match any of the patterns. It does not wait,
// and reads the database itself, past the runtime and the store's faults.
func (s *Session) Stored(patterns ...proto.Message) []*messages.Event {
	s.kit.t.Helper()
	log := s.log()
	return matching(log[min(s.mark, uint64(len(log))):], patterns...)
}

// RequireNo fails the test if [Session.Stored] finds anything.
func (s *Session) RequireNo(patterns ...proto.Message) {
	s.kit.t.Helper()
	if found := s.Stored(patterns...); len(found) > 0 {
		s.kit.t.Fatalf("unwanted %s\n%s", describe(found[0]), describeLog(s.log(), s.mark))
	}
}

// Child waits until the session's nth child exists, counting from 1, and returns a probe on it.
func (s *Session) Child(n int) *Session {
	s.kit.t.Helper()
	var id string
	for event, err := range s.Follow(s.kit.Context(), 0) {
		s.requireNoError(err)
		if started := event.GetChildStarted(); started != nil {
			if n--; n == 0 {
				id = started.GetSession().GetId()
			}
		}
		if id != "" && (event.GetChildProgressed().GetId() == id || event.GetChildEnded().GetId() == id) {
			break
		}
	}
	child, err := s.kit.Runtime.Session(s.kit.Context(), id)
	s.requireNoError(err)
	return s.kit.Probe(child)
}

func (s *Session) next(pattern *messages.Event) (*messages.Event, error) {
	ctx, cancel := context.WithTimeout(s.kit.t.Context(), patience)
	defer cancel()
	for event, err := range s.Follow(ctx, s.cursor) {
		if err != nil || matches(pattern, event) {
			return event, err
		}
	}
	return nil, ctx.Err()
}

func (s *Session) log() (log []*messages.Event) {
	s.kit.t.Helper()
	for {
		events, err := s.kit.Store.inner.Read(s.kit.Context(), s.ID(), store.Range{After: uint64(len(log))})
		require.NoError(s.kit.t, err)
		if len(events) == 0 {
			return log
		}
		log = append(log, events...)
	}
}

func (s *Session) requireNoError(err error) {
	s.kit.t.Helper()
	if err != nil {
		s.kit.t.Fatalf("%v\n%s", err, describeLog(s.log(), 0))
	}
}
