package chat

import (
	"cmp"
	"slices"

	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/app/terminal"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/question"
	"github.com/agentruntime/agentruntime/messages"
)

// ask is a permission request or a question that has no answer yet.
type ask struct {
	id      uint64
	request *messages.PermissionRequested
	// call may say more than the request, if its updates came later.
	call *work.Call
	form *Form
	// shown is what the user has seen of it, and changed says that its call has had an update since.
	shown   string
	changed bool
	// answered is set from when an answer leaves here, unless that fails.
	answered bool
	// stopped says that the user has stopped its run, and so expects it to go.
	stopped bool
}

// takesText reports whether any words may be an answer.
func (a *ask) takesText() bool { return a.form != nil && a.form.Field() != nil }

// toolCall is what a request asks to do, typed.
func (a *ask) toolCall() *messages.ToolCall { return a.call.Latest(a.request) }

// substance changes when what is asked does.
func (a *ask) substance() string {
	if a.form != nil {
		return "question " + question.Describe(a.form.Asked)
	}
	call := a.toolCall()
	return call.GetTitle() + work.Summary(call) + work.Describe(call)
}

// asks holds those that are open, oldest first.
type asks struct {
	out  *scrollback
	open []*ask
}

func (k *asks) take(event *messages.Event, call *work.Call) {
	switch p := event.GetPayload().(type) {
	case *messages.Event_PermissionRequested:
		if !p.PermissionRequested.GetAutomatic() {
			k.add(&ask{id: p.PermissionRequested.GetId(), request: p.PermissionRequested, call: call})
		}
	case *messages.Event_QuestionAsked:
		if !p.QuestionAsked.GetAutomatic() {
			k.add(&ask{id: p.QuestionAsked.GetId(), form: &Form{Asked: p.QuestionAsked}})
		}
	case *messages.Event_PermissionResolved:
		k.settle(p.PermissionResolved.GetId(), steps.Word(p.PermissionResolved.GetOutcome(), "PERMISSION_OUTCOME_"))
	case *messages.Event_QuestionAnswered:
		k.settle(p.QuestionAnswered.GetId(), steps.Word(p.QuestionAnswered.GetOutcome(), "QUESTION_OUTCOME_"))
	case *messages.Event_ToolCall, *messages.Event_ToolCallUpdate:
		// It goes by the id, as a request that is older than the replay has no call yet.
		id := cmp.Or(event.GetToolCall(), event.GetToolCallUpdate()).GetId()
		for _, a := range k.open {
			if id != "" && id == a.request.GetToolCall().GetId() && a.request.GetChild() == nil {
				a.call, a.changed = call, true
			}
		}
	}
}

func (k *asks) index(id uint64) int {
	return slices.IndexFunc(k.open, func(a *ask) bool { return a.id == id })
}

func (k *asks) add(a *ask) {
	if k.index(a.id) < 0 {
		k.open = append(k.open, a)
	}
}

func (k *asks) settle(id uint64, outcome string) {
	at := k.index(id)
	if at < 0 {
		return
	}
	a := k.open[at]
	switch k.open = slices.Delete(k.open, at, at+1); {
	case a.shown == "", a.answered && (outcome == "denied" || outcome == "answered"): // Those have rows of their own.
	case a.answered, outcome == "cancelled":
		k.out.more(k.out.pen.Marked("", " ", terminal.Faint, outcome))
	default:
		k.out.note(terminal.Faint, outcome+" by another client")
	}
}

// align takes the session's word for what is open, after a replay that may have missed some.
func (k *asks) align(session *messages.SessionInfo) {
	replayed := *k
	k.open = nil
	for _, request := range session.GetRequests() {
		a := &ask{id: request.GetId(), request: request}
		if at := replayed.index(a.id); at >= 0 {
			a = replayed.open[at]
		}
		if !request.GetAutomatic() {
			k.add(a)
		}
	}
	for _, asked := range session.GetQuestions() {
		if !asked.GetAutomatic() {
			k.add(&ask{id: asked.GetId(), form: &Form{Asked: asked}})
		}
	}
}

// next returns the oldest that has no answer on its way, or nil.
func (k *asks) next() *ask {
	if at := slices.IndexFunc(k.open, func(a *ask) bool { return !a.answered }); at >= 0 {
		return k.open[at]
	}
	return nil
}
