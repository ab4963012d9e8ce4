package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// requests connects the open permission requests and questions in the log with the agent that waits for their answers.
type requests struct {
	// open has each by its id. Those that stand for a child's are not here.
	open map[uint64]opened
	// hooked says that the host has a hook for permissions.
	hooked   bool
	hearings hearings
	// allowedAlone says that one was allowed in this turn with no person's word.
	allowedAlone bool
	// timer fires at due, when the oldest has had no answer for too long.
	timer deps.Timer
	due   time.Time
}

type opened struct {
	// token is the provider's number for it.
	token   uint64
	trusted bool
	since   time.Time
}

// forget is for when the agent is gone.
func (q *requests) forget() {
	q.hearings.cancel()
	q.timer.Stop()
	q.open, q.allowedAlone = nil, false
}

// hear returns the effect that has the hook asked first, or nil if the request can be stored.
func (q *requests) hear(now *state.State, calls *work.Calls, msg *mail.Ask) effects {
	if !q.hooked || msg.Question != nil || msg.Withdrawn || msg.Trusted {
		return nil
	}
	call := calls.Request(msg.Request.GetToolCall())
	if automatic(now, &messages.PermissionRequested{ToolCall: call}, false).GetRule() != "" {
		// With no options, only a deny rule gives an answer that names it.
		return nil
	}
	return q.hearings.open(msg.Token, msg, call)
}

// ask returns the events that store a request, and its answer if that needs nobody.
func (q *requests) ask(log *journal, calls *work.Calls, msg *mail.Ask, now time.Time) []*messages.Event {
	if q.open == nil {
		q.open = map[uint64]opened{}
	}
	id := log.nextSeq()
	q.open[id] = opened{msg.Token, msg.Trusted, now}
	var payloads []proto.Message
	if asked := msg.Question; asked != nil {
		asked.Id = id
		payloads = append([]proto.Message{asked}, settleQuestion(log.state, asked, msg.Withdrawn)...)
		asked.Automatic = len(payloads) > 1
	} else {
		request := &messages.PermissionRequested{Id: id, ToolCall: calls.Request(msg.Request.GetToolCall()), Options: msg.Request.GetOptions()}
		if h := q.hearings[msg.Token]; h != nil {
			h.ask = nil
		}
		if payloads = []proto.Message{request}; msg.Withdrawn {
			payloads = append(payloads, &messages.PermissionResolved{Id: id, Outcome: cancelled})
		} else {
			payloads = append(payloads, q.decide(log.state, request)...)
		}
		request.Automatic = len(payloads) > 1
	}
	if msg.Attempt == 0 {
		return event.List(payloads...)
	}
	return log.inRun(payloads...)
}

// decide returns the answer to a request that needs nobody, with any notice. A deny rule comes first, then the hook, then the rest.
func (q *requests) decide(now *state.State, request *messages.PermissionRequested) []proto.Message {
	asked := q.open[request.GetId()]
	resolved := automatic(now, request, asked.trusted)
	var notice proto.Message
	if h := q.hearings[asked.token]; h != nil && (resolved.GetOutcome() != denied || resolved.GetRule() == "") {
		if h.cancel != nil {
			return nil
		}
		var said *messages.PermissionResolved
		said, notice = h.verdict(request)
		resolved = cmp.Or(said, resolved)
	}
	q.allowedAlone = q.allowedAlone || resolved.GetOutcome() == allowed && !asked.trusted
	switch {
	case resolved == nil:
		return nil
	case notice != nil:
		return []proto.Message{resolved, notice}
	}
	return []proto.Message{resolved}
}

// heard takes the hook's answer. It returns the request if that is still to be stored.
func (q *requests) heard(log *journal, msg *heard) (*mail.Ask, effects) {
	h := msg.hearing
	if q.hearings[msg.token] != h {
		return nil, nil
	}
	if h.cancel, h.outcome, h.err = nil, msg.outcome, msg.err; h.ask != nil {
		return h.ask, nil
	}
	return nil, q.settle(log)
}

// retract cancels a request which the agent has taken back, if it is still open.
func (q *requests) retract(log *journal, token uint64) effects {
	events := slices.DeleteFunc(log.cancelRequests(), func(e *messages.Event) bool { return q.open[answeredIn(e)].token != token })
	return append(q.hearings.cancel(token), commit{events})
}

// answeredIn returns the id of the request that an event answers, or zero.
func answeredIn(e *messages.Event) uint64 {
	return cmp.Or(e.GetPermissionResolved().GetId(), e.GetQuestionAnswered().GetId())
}

// passOn tells the agent of each answer among events that have just been stored. If they change the
// policy, the rules or what is known of a call, it then answers the open requests that need nobody now.
func (q *requests) passOn(log *journal, stored []*messages.Event, r *activeRun) (then effects) {
	if len(q.open) == 0 {
		return nil
	}
	reconsider := false
	for _, e := range stored {
		if asked, open := q.open[answeredIn(e)]; open {
			delete(q.open, answeredIn(e))
			q.hearings.drop(asked.token)
			then = append(then, tellAgent{&mail.Permit{Token: asked.token, OptionID: e.GetPermissionResolved().GetOptionId(), Answer: e.GetQuestionAnswered()}})
		}
		reconsider = reconsider || e.GetPolicyChanged() != nil || e.GetRulesChanged() != nil || log.state.AddsToRequest(e)
	}
	if r != nil && len(then) > 0 {
		then = append(then, send{r.pid, &mail.Permitted{}})
	}
	if reconsider {
		then = append(then, q.settle(log)...)
	}
	return then
}

func (q *requests) settle(log *journal) (then effects) {
	var answers []proto.Message
	for _, request := range log.state.GetRequests() {
		asked, own := q.open[request.GetId()]
		if !own {
			continue
		}
		var again effects
		if q.hearings[asked.token] != nil {
			again = q.hearings.open(asked.token, nil, request.GetToolCall())
		}
		if then = append(then, again...); again == nil {
			answers = append(answers, q.decide(log.state, request)...)
		}
	}
	for _, asked := range log.state.GetQuestions() {
		if asked.GetChild() == nil {
			answers = append(answers, settleQuestion(log.state, asked, false)...)
		}
	}
	return append(then, commit{log.inRun(answers...)})
}

// overdue returns the answers to the requests that have waited too long. It keeps its timer on the next.
func (q *requests) overdue(d *deps.Deps, self *actor.PID, now *state.State) (answers []proto.Message) {
	limit := cmp.Or(now.GetCreated().GetRequestTimeout().AsDuration(), d.Limits.RequestTimeout)
	if limit == 0 || len(q.open) == 0 {
		q.timer.Stop()
		return nil
	}
	at, first := d.Clock.Now(), time.Time{}
	late := func(id uint64) bool {
		asked, own := q.open[id]
		due := asked.since.Add(limit)
		if own && (first.IsZero() || due.Before(first)) {
			first = due
		}
		return own && !at.Before(due)
	}
	for _, request := range now.GetRequests() {
		if late(request.GetId()) {
			answers = append(answers, deny(request), event.Notice("warning", "a permission request was denied, as it had no answer within %v", limit))
		}
	}
	for _, asked := range now.GetQuestions() {
		if late(asked.GetId()) {
			answers = append(answers, declined(asked), event.Notice("warning", "a question was declined, as it had no answer within %v", limit))
		}
	}
	if answers == nil && (!q.timer.Running() || !q.due.Equal(first)) {
		q.due = first
		q.timer.Set(d, self, first.Sub(at), tick{})
	}
	return answers
}

// explain returns a change of settings that the agent made in a turn, with a notice if an automatic answer may have changed its mode.
func (q *requests) explain(now *state.State, change *messages.SettingsChanged) []proto.Message {
	was, is := now.Current().GetSnapshot().GetConfig().GetMode(), change.GetSnapshot().GetConfig().GetMode()
	if !q.allowedAlone || was == is {
		return []proto.Message{change}
	}
	return []proto.Message{change, event.Notice("warning", "after a request was allowed automatically, %s changed its mode from %q to %q", now.GetAgent(), was, is)}
}

// asked stores an agent's request, once the hook has had its say on the call as it is known now.
func (s *session) asked(msg *mail.Ask) effects {
	if s.attaching != nil && s.attaching.path != inPlace {
		// A native session that is still being opened has nothing to ask about.
		s.requests.hearings.drop(msg.Token)
		return effects{tellAgent{&mail.Permit{Token: msg.Token}}}
	}
	if first := s.requests.hear(s.log.state, &s.agent.calls, msg); first != nil {
		return first
	}
	events := s.requests.ask(&s.log, &s.agent.calls, msg, s.deps.Clock.Now())
	if msg.Attempt == 0 {
		events = s.noteWork(events)
	}
	return effects{commit{events}}
}
