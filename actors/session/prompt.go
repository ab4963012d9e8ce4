package session

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/actors/run"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// keyFound is the run that a prompt's key has started already, or zero.
type keyFound struct {
	mail.Private
	call    *mail.Call
	message *messages.UserMessage
	run     uint64
	failure *messages.Failure
}

func (s *session) prompt(call *mail.Call, request *messages.PromptRequest) effects {
	message := event.Message(request.GetContent())
	message.Key, message.Timeout = request.GetKey(), request.GetTimeout()
	message.Options = optionsIn(s.log.state.GetCreated(), request.GetOptions())
	found := &keyFound{call: call, message: message}
	if message.GetKey() == "" || call.NewKey {
		return s.enqueueOnce(found)
	}
	d, id := s.deps, s.id
	s.await(func() mail.Message {
		found.run, found.failure = findKeyed(d, id, message)
		return found
	})
	return nil
}

// optionsIn returns the options of a run in a session, with all that they imply. It returns nil if there are none.
func optionsIn(session *messages.SessionCreated, asked *messages.RunOptions) *messages.RunOptions {
	if proto.Size(asked) == 0 && !session.GetCarryOn() {
		return nil
	}
	options := cmp.Or(proto.CloneOf(asked), &messages.RunOptions{})
	options.CarryOn = options.GetCarryOn() || session.GetCarryOn() || options.GetUntil()+options.GetCheck() != ""
	return options
}

func findKeyed(d *deps.Deps, session string, message *messages.UserMessage) (uint64, *messages.Failure) {
	seq, err := d.Store.Keyed(d.Context, session, message.GetKey())
	var events []*messages.Event
	if err == nil && seq != 0 {
		events, err = d.Store.Read(d.Context, session, store.Range{After: seq - 1, Through: seq})
	}
	if err != nil {
		return 0, fault.InStore(err)
	}
	same := func(a, b *messages.Content) bool { return proto.Equal(a, b) }
	if len(events) > 0 && (!slices.EqualFunc(events[0].GetUserMessage().Blocks(), message.Blocks(), same) || !sameGoal(events[0].GetUserMessage(), message)) {
		return 0, fault.New(fault.Conflict, "the key %q was used for other content, in run %d; give this prompt a new key", message.GetKey(), seq)
	}
	return seq, nil
}

// sameGoal reports whether two messages have the same check and schema.
func sameGoal(a, b *messages.UserMessage) bool {
	x, y := a.GetOptions(), b.GetOptions()
	return x.GetUntil()+x.GetCheck() == y.GetUntil()+y.GetCheck() && x.GetSchema() == y.GetSchema()
}

// enqueueOnce queues a message, unless its key has done so before. An idle session starts it in the same commit.
func (s *session) enqueueOnce(found *keyFound) effects {
	now, call, limit := s.log.state, found.call, s.deps.Limits.Queue
	switch {
	case found.failure != nil:
		return effects{refuse{call, found.failure}}
	case found.run != 0:
		return effects{answer{call, &messages.PromptResponse{Run: found.run}}}
	case s.departure.passing:
		// The cluster then looks for a node that can run it, and says so if there is none.
		return effects{refuse{call, fault.RuntimeClosed()}}
	case len(now.GetQueue()) >= limit:
		return effects{refuse{call, fault.New(fault.Limit,
			"the queue of session %q is at its limit of %d runs; wait for one to end, or stop some", s.log.name(), limit)}}
	}
	id := s.log.nextSeq()
	events, acknowledge := event.In(id, 0, event.List(found.message)), answer{call, &messages.PromptResponse{Run: id}}
	if s.busy() || s.departure.reason != staying || s.departure.parking {
		return effects{commit{events}, acknowledge}
	}
	events = append(events, startEvents(id)...)
	var direct *mail.Direct
	if s.agent != nil && !s.agent.exited && s.deps.Hooks.BeforeRun == nil && s.guarded(plan(now, s.agent.process(), now.GetAgent())).needless() {
		if direct = run.Direct(now, s.agent.pid, found.message); direct != nil {
			events = append(events, direct.Events...)
		}
	}
	return effects{commit{events}, acknowledge, spawnRun{found.message, direct}}
}
