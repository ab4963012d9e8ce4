package session

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// checkpointAfter bounds what a wake folds, by the measure of [event.Size]: some 250 small events.
const checkpointAfter = 64 << 10

type committing struct {
	events []*messages.Event
	size   int
	next   *state.State
	then   func()
}

// nextSeq is the number that the first event of the next commit gets.
func (s *session) nextSeq() uint64 { return s.state.GetSeq() + 1 }

// commit stores events, then changes the state, then publishes, and then goes on.
// It is the last thing that a handler does.
func (s *session) commit(events []*messages.Event, then func()) {
	if len(events) == 0 {
		if then != nil {
			then()
		}
		return
	}
	now := timestamppb.New(s.deps.Clock.Now())
	for i, e := range events {
		e.Seq = s.nextSeq() + uint64(i)
		if e.Time == nil {
			e.Time = now
		}
	}
	// Folding first keeps an event that cannot be folded out of the log.
	c := &committing{events: events, size: event.Size(events), next: s.state.With(events...), then: then}
	batch := store.Batch{Session: s.id, Epoch: s.epoch, Events: events, Unfinished: c.next.Unfinished()}
	if slices.ContainsFunc(events, event.ChangesState) {
		batch.Info = c.next.Info()
	}
	if s.unsaved += c.size; s.unsaved >= checkpointAfter {
		// A checkpoint is only a short cut, so one that cannot be made is left out.
		batch.Checkpoint, _ = proto.Marshal(c.next)
		s.unsaved = 0
	}
	s.await(c)
	s.deps.Send(s.deps.Writer, &mail.Append{From: s.ctx.Self(), Batch: batch, Size: c.size})
}

func (s *session) appended(err error) {
	c, ok := s.wait.(*committing)
	switch {
	case !ok:
	case errors.Is(err, store.ErrNameTaken):
		name := c.next.GetCreated().GetName()
		s.halt(fault.New(fault.Conflict, "there is a session %q already; choose another name, or delete that one", name), true)
	case err != nil:
		s.storeFailed(err)
	default:
		s.state = c.next
		s.deps.Feed.Publish(s.id, c.events, c.size)
		s.resume(c.then)
	}
}

// storeFailed has the session rebuilt from its log, since a write that failed may be there all the same.
func (s *session) storeFailed(err error) {
	if errors.Is(err, store.ErrNotFound) {
		s.gone()
		return
	}
	// Only a refused claim proves another owner. A write is also fenced by a claim that
	// this runtime gave up on and that arrived late, and then nobody else would go on.
	s.halt(fault.InStore(err), errors.Is(err, store.ErrFenced) && s.epoch == 0)
}
