package session

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// A child's open requests are stored in its parent's log too, so every client of the parent shows them.
// An answer to one goes to the child first, which alone can say whether it came in time.

// relay is an answer on its way to a child.
type relay struct {
	of *messages.ChildRequest
	// id is the parent's for the request. Once the child has taken the answer, the events are stored and the caller gets the response.
	id       uint64
	events   []*messages.Event
	answered answer
}

// mirror returns the events that make the parent's open requests of a child those in its report.
func (f *family) mirror(log *journal, child *state.Child, report *state.TendResponse) []*messages.Event {
	now, info := log.state, child.GetInfo()
	if !now.Owes(child) {
		return nil
	}
	var (
		payloads []proto.Message
		open     []uint64
	)
	isNew := func(id uint64, deeper *messages.ChildRequest) (of *messages.ChildRequest) {
		open = append(open, id)
		if len(now.CancellationsOf(func(known *messages.ChildRequest) bool {
			return known.GetSession() == info.GetId() && known.GetId() == id
		})) > 0 {
			return nil
		}
		if of = (&messages.ChildRequest{Session: info.GetId(), Name: info.GetName(), Id: id}); deeper != nil {
			of.Name = deeper.GetName()
		}
		return of
	}
	for _, request := range report.GetRequests() {
		if of := isNew(request.GetId(), request.GetChild()); of != nil {
			request = proto.CloneOf(request)
			request.Id, request.Child = log.nextSeq()+uint64(len(payloads)), of
			payloads = append(payloads, request)
		}
	}
	for _, asked := range report.GetQuestions() {
		if of := isNew(asked.GetId(), asked.GetChild()); of != nil {
			asked = proto.CloneOf(asked)
			asked.Id, asked.Child = log.nextSeq()+uint64(len(payloads)), of
			payloads = append(payloads, asked)
		}
	}
	for _, r := range f.relays {
		if r.of.GetSession() == info.GetId() {
			open = append(open, r.of.GetId())
		}
	}
	closed := now.CancellationsOf(func(of *messages.ChildRequest) bool {
		return of.GetSession() == info.GetId() && !slices.Contains(open, of.GetId())
	})
	return event.In(info.GetRun(), 0, event.List(append(payloads, closed...)...))
}

// relay holds back the effects that answer a request, if it is a child's, until the child has taken the answer.
func (f *family) relay(of *messages.ChildRequest, id uint64, stored commit, answered answer) effects {
	if of == nil {
		return effects{stored, answered}
	}
	var request proto.Message
	switch r := answered.call.Request.(type) {
	case *messages.PermitRequest:
		request = &messages.PermitRequest{Session: of.GetSession(), Request: of.GetId(), Allow: r.GetAllow(), OptionId: r.GetOptionId(), Always: r.GetAlways()}
	case *messages.AnswerRequest:
		request = &messages.AnswerRequest{Session: of.GetSession(), Question: of.GetId(), Values: r.GetValues(), Decline: r.GetDecline()}
	}
	call := &mail.Call{Session: of.GetSession(), Request: request}
	f.relays[call] = relay{of: of, id: id, events: stored.events[:1], answered: answered}
	// A rule is the parent's at once, or its next call would take that from the child again.
	return effects{commit{stored.events[1:]}, callChild{call}}
}

func (r relay) end(log *journal, t *tie, child *mail.Answer) effects {
	if child.Failure != nil {
		// The next report says whether it is still open.
		t.seen = nil
		return effects{refuse{r.answered.call, child.Failure}}
	}
	if findOpen(log.state.GetRequests(), r.id) == nil && findOpen(log.state.GetQuestions(), r.id) == nil {
		return effects{r.answered}
	}
	return effects{commit{event.In(log.state.GetRun().GetId(), 0, r.events)}, r.answered}
}
