package session

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// requests connects the open permission requests and questions in the log with the agent that waits for their answers.
type requests struct {
	// tokens maps each to the provider's number for it.
	tokens map[uint64]uint64
	// allowedAlone says that one was allowed in this turn with no person's word.
	allowedAlone bool
}

// ask returns the events that store a request, and its answer if that needs nobody.
func (q *requests) ask(log *journal, calls *work.Calls, msg *mail.Ask) []*messages.Event {
	if q.tokens == nil {
		q.tokens = map[uint64]uint64{}
	}
	id := log.nextSeq()
	q.tokens[id] = msg.Token
	var payloads []proto.Message
	if asked := msg.Question; asked != nil {
		asked.Id = id
		payloads = append([]proto.Message{asked}, settleQuestion(log.state, asked, msg.Withdrawn)...)
		asked.Automatic = len(payloads) > 1
	} else {
		request := &messages.PermissionRequested{Id: id, ToolCall: calls.Request(msg.Request.GetToolCall()), Options: msg.Request.GetOptions()}
		resolved := &messages.PermissionResolved{Id: id, Outcome: cancelled}
		if !msg.Withdrawn {
			resolved = automatic(log.state, request, msg.Trusted)
		}
		payloads = []proto.Message{request}
		if request.Automatic = resolved != nil; request.Automatic {
			payloads = append(payloads, resolved)
			q.allowedAlone = q.allowedAlone || resolved.GetOutcome() == allowed && !msg.Trusted
		}
	}
	if msg.Attempt == 0 {
		return event.List(payloads...)
	}
	return log.inRun(payloads...)
}

// retract returns the event that cancels a request which the agent has taken back, if it is still open.
func (q *requests) retract(log *journal, token uint64) []*messages.Event {
	return slices.DeleteFunc(log.cancelRequests(), func(e *messages.Event) bool { return q.tokens[answeredIn(e)] != token })
}

// answeredIn returns the id of the request that an event answers, or zero.
func answeredIn(e *messages.Event) uint64 {
	return cmp.Or(e.GetPermissionResolved().GetId(), e.GetQuestionAnswered().GetId())
}

// passOn tells the agent of each answer among events that have just been stored. If they change the
// policy, the rules or what is known of a call, it then answers the open requests that need nobody now.
func (q *requests) passOn(log *journal, stored []*messages.Event, r *activeRun) (then effects) {
	if len(q.tokens) == 0 {
		return nil
	}
	reconsider := false
	for _, e := range stored {
		if token, open := q.tokens[answeredIn(e)]; open {
			delete(q.tokens, answeredIn(e))
			then = append(then, tellAgent{&mail.Permit{Token: token, OptionID: e.GetPermissionResolved().GetOptionId(), Answer: e.GetQuestionAnswered()}})
		}
		reconsider = reconsider || e.GetPolicyChanged() != nil || e.GetRulesChanged() != nil || log.state.AddsToRequest(e)
	}
	if r != nil && len(then) > 0 {
		then = append(then, send{r.pid, &mail.Permitted{}})
	}
	if reconsider {
		then = append(then, commit{log.inRun(q.settle(log.state)...)})
	}
	return then
}

func (q *requests) settle(now *state.State) (answers []proto.Message) {
	for _, request := range now.GetRequests() {
		if resolved := automatic(now, request, false); resolved != nil {
			answers, q.allowedAlone = append(answers, resolved), q.allowedAlone || resolved.GetOutcome() == allowed
		}
	}
	for _, asked := range now.GetQuestions() {
		answers = append(answers, settleQuestion(now, asked, false)...)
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
