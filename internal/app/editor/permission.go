package editor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// settleRequests asks the editor about the open permission requests and questions, and takes back those that have closed.
func (s *session) settleRequests() {
	open := s.translator.requests
	for id, withdraw := range s.asked {
		if open[id] == nil {
			withdraw()
			delete(s.asked, id)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(open)) {
		switch request := open[id]; {
		case s.asked[id] != nil:
		case request.event.GetQuestionAsked() != nil:
			s.asked[id] = s.askQuestion(request.event)
		default:
			s.asked[id] = s.peer.ask("session/request_permission", s.permissionRequest(request), func(result gjson.Result) {
				s.background.Go(func() { s.permit(request.event, result) })
			})
		}
	}
}

func (s *session) permissionRequest(open *openRequest) object {
	request := open.event.GetPermissionRequested()
	options := []object{}
	for _, option := range request.GetOptions() {
		// An editor refuses a kind that it does not know. One that chooses by itself takes the "always" kinds last.
		kind := option.GetKind()
		if !slices.Contains([]string{"allow_once", "allow_always", "reject_once", "reject_always"}, kind) {
			if kind = "reject_always"; strings.HasPrefix(option.GetKind(), "allow") {
				kind = "allow_always"
			}
		}
		options = append(options, object{"optionId": option.GetId(), "name": cmp.Or(option.GetName(), option.GetId()), "kind": kind})
	}
	return object{"sessionId": s.id, "toolCall": open.toolCall(), "options": options}
}

// toolCall gives a child's call an id that none of the session's own has, and says whose it is.
func (r *openRequest) toolCall() object {
	request := r.event.GetPermissionRequested()
	child := request.GetChild()
	if child == nil {
		return requestedCall(request.GetToolCall(), r.call.Merged())
	}
	asked := work.Typed(request.GetToolCall())
	call := requestedCall(asked, asked)
	call["toolCallId"], call["title"] = child.GetSession()+"/"+asked.GetId(), steps.Whose(child)+work.Summary(asked)
	return call
}

// permit passes on the editor's answer. Anything but one of the options denies a request of the
// editor's own run, which would otherwise wait for ever, and leaves another client's to that client.
func (s *session) permit(event *messages.Event, result gjson.Result) {
	request := event.GetPermissionRequested()
	answer := &messages.PermitRequest{Session: s.key, Request: request.GetId()}
	chosen := result.Get("outcome.optionId").Str
	switch {
	case result.Get("outcome.outcome").Str == "selected" &&
		slices.ContainsFunc(request.GetOptions(), func(o *messages.PermissionOption) bool { return o.GetId() == chosen }):
		answer.OptionId = chosen
	case !s.owns(event):
		return
	}
	_, err := s.Running.Permit(s.life, answer)
	s.reportLostAnswer(err)
}

// reportLostAnswer says nothing if another client answered first.
func (s *session) reportLostAnswer(err error) {
	if err != nil && s.life.Err() == nil && rpc.Failure(err).GetCode() != fault.NothingPending {
		s.tell("your answer did not reach the agent: " + describe(err).Message)
	}
}
