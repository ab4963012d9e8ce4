package provider

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// openRequests is how many permission requests and questions one agent may have unanswered.
const openRequests = 256

// asked is a permission request, or else a question.
type asked struct {
	mail.Private
	nativeID string
	request  *driver.PermissionRequest
	question *driver.Question
	size     int
	loan     credit.Loan
}

type withdrawn struct {
	mail.Private
	id string
}

func (a *asked) id() string {
	if a.question != nil {
		return a.question.ID
	}
	return a.request.ID
}

func (a *asked) answer(with *mail.Permit) {
	switch {
	case a.question != nil && a.question.Answer != nil:
		a.question.Answer(cmp.Or(proto.CloneOf(with.Answer), &messages.QuestionAnswered{Outcome: messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED}))
	case a.request != nil && a.request.Answer != nil:
		a.request.Answer(with.OptionID)
	}
}

func (p *provider) ask(msg *asked) {
	if cause := p.tooManyRequests(); cause != nil {
		p.lose(cause)
		return
	}
	if p.unanswered == nil {
		p.unanswered = map[uint64]*asked{}
	}
	p.lastToken++
	p.unanswered[p.lastToken] = msg
	if p.native == nil || p.native.id != msg.nativeID {
		msg.loan.Repay()
		p.permit(&mail.Permit{Token: p.lastToken})
		return
	}
	ask := &mail.Ask{FromAgent: p.tag(), Attempt: p.attempt(), Token: p.lastToken, Loan: p.excuse(msg.loan)}
	if r := msg.request; r != nil {
		ask.Request, ask.Trusted = &messages.PermissionRequested{ToolCall: r.ToolCall, Options: r.Options}, r.Trusted
	} else {
		ask.Question = msg.question.Asked
	}
	p.route(ask)
}

// tooManyRequests bounds what waits for a person. That cannot count towards the budget, or every agent would wait for them.
func (p *provider) tooManyRequests() *messages.Failure {
	size := 0
	for _, open := range p.unanswered {
		size += open.size
	}
	switch most := p.deps.Limits.LineBytes; {
	case len(p.unanswered) >= openRequests:
		return fault.New(fault.Limit, "%s has more than %d permission requests open, and was ended", p.start.Agent, openRequests)
	case size > most:
		return fault.New(fault.Limit, "%s has more than %s of permission requests open, and was ended; answer them sooner, or raise the limit on a line",
			p.start.Agent, limits.Size(most))
	}
	return nil
}

func (p *provider) withdraw(id string) {
	for _, token := range slices.Sorted(maps.Keys(p.unanswered)) {
		if id != "" && p.unanswered[token].id() == id {
			p.route(&mail.Retract{FromAgent: p.tag(), Token: token})
		}
	}
}

func (p *provider) permit(msg *mail.Permit) {
	open := p.unanswered[msg.Token]
	if open == nil {
		return
	}
	delete(p.unanswered, msg.Token)
	d, self := p.deps, p.self
	d.Executor.Go(func() {
		if err := d.Try(func() error { open.answer(msg); return nil }); err != nil {
			d.Send(self, &died{cause: fault.From(err, fault.Internal)})
		}
	})
}
