package session

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/actors/run"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func (s *session) prompt(call *mail.Call, request *messages.PromptRequest) {
	message := userMessage(request.GetContent())
	message.Key, message.Timeout = request.GetKey(), request.GetTimeout()
	if message.GetKey() == "" {
		s.enqueue(call, message)
		return
	}
	w, id := s.deps, s.id
	s.suspend(func() func() {
		earlier, failure := findKeyed(w, id, message)
		return func() {
			switch {
			case failure != nil:
				s.refuse(call, failure)
			case earlier != 0:
				s.answer(call, earlier)
			default:
				s.enqueue(call, message)
			}
		}
	})
}

func userMessage(content []*messages.Content) *messages.UserMessage {
	var texts []string
	for _, block := range content {
		if text, ok := block.GetBlock().(*messages.Content_Text); ok {
			texts = append(texts, text.Text)
		}
	}
	message := &messages.UserMessage{Text: strings.Join(texts, "\n")}
	if len(content) > 1 || len(texts) == 0 {
		message.Content = content
	}
	return message
}

// findKeyed returns the run that the message's key has started already, or zero.
func findKeyed(w *deps.Deps, session string, message *messages.UserMessage) (uint64, *messages.Failure) {
	seq, err := w.Store.Keyed(w.Context, session, message.GetKey())
	var events []*messages.Event
	if err == nil && seq != 0 {
		events, err = w.Store.Read(w.Context, session, store.Range{After: seq - 1, Through: seq})
	}
	if err != nil {
		return 0, fault.InStore(err)
	}
	same := func(a, b *messages.Content) bool { return proto.Equal(a, b) }
	if len(events) > 0 && !slices.EqualFunc(events[0].GetUserMessage().Blocks(), message.Blocks(), same) {
		return 0, fault.New(fault.Conflict, "the key %q was used for other content, in run %d; give this prompt a new key", message.GetKey(), seq)
	}
	return seq, nil
}

func (s *session) enqueue(call *mail.Call, message *messages.UserMessage) {
	if limit := s.deps.Limits.Queue; len(s.state.GetQueue()) >= limit {
		s.refuse(call, fault.New(fault.Limit, "the queue of session %q is at its limit of %d runs; wait for one to end, or stop some", s.name(), limit))
		return
	}
	id := s.nextSeq()
	events := event.In(id, 0, event.List(message))
	acknowledge := func() {
		// The supervisor must know that the session is busy before the caller does.
		s.reportActivity()
		s.answer(call, id)
	}
	if s.working() || s.leaving() {
		s.commit(events, acknowledge)
		return
	}
	events = append(events, startEvents(id)...)
	var direct *mail.Direct
	if s.ready() {
		if direct = run.Direct(s.state, s.link.pid, message); direct != nil {
			events = append(events, direct.Events...)
		}
	}
	s.commit(events, func() {
		acknowledge()
		s.spawnRun(message, direct)
	})
}

// ready reports whether an idle session's agent can take a prompt as it is.
func (s *session) ready() bool {
	a := s.plan(s.state.GetAgent())
	return a.path == inPlace && !s.link.exited && a.snapshot.InForce(s.link.catalog) &&
		a.snapshot.Settle(s.link.catalog).Since(s.state.Current().GetSnapshot()) == nil
}

func startEvents(id uint64) []*messages.Event {
	return append(event.In(id, 0, event.List(&messages.RunStarted{})), event.In(id, 1, event.List(&messages.AttemptStarted{}))...)
}

func (s *session) spawnRun(message *messages.UserMessage, direct *mail.Direct) {
	s.run = &activeRun{pid: s.ctx.Spawn(run.Props(s.deps, s.ctx.Self(), s.state, message, direct)), attempt: 1, served: direct != nil}
}

// advance begins whatever comes next, once nothing is in progress.
func (s *session) advance() {
	s.advancing = false
	if !s.awake {
		return
	}
	s.watchDeadlines()
	switch queue := s.state.GetQueue(); {
	case s.wait != nil:
	case s.run != nil || s.operation != nil:
		s.idle.Stop()
	case len(s.deleting) > 0:
		s.remove(nil)
	case s.closing:
		s.park("the runtime was shut down", s.leave)
	case s.yielding:
		s.park("the session is moving to another node", s.leave)
	case len(queue) > 0:
		s.commit(startEvents(queue[0].GetId()), func() { s.spawnRun(nil, nil) })
	default:
		s.rest()
	}
}

func (s *session) failQueue(cause *messages.Failure) []*messages.Event {
	return endRuns(messages.RunStatus_RUN_STATUS_FAILED, cause, s.state.GetQueue()...)
}

func endRuns(status messages.RunStatus, cause *messages.Failure, runs ...*state.Run) (events []*messages.Event) {
	for _, r := range runs {
		events = append(events, event.In(r.GetId(), 0, event.List(&messages.RunEnded{Status: status, Cause: cause}))...)
	}
	return events
}
