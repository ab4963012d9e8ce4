package sim

import (
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

const forbidden, forbiddenRule = "rm a", "rm *"

var permissionOptions = []*messages.PermissionOption{{Id: "yes", Kind: "allow_once"}, {Id: "no", Kind: "reject_once"}}

// request is a permission request or a question, as its agent sees it.
type request struct {
	*process
	id       string
	answered bool
}

func (p *process) askPermission() *request {
	s := p.sim
	r := &request{process: p, id: s.newTag().String()[1:]}
	call := &messages.ToolCall{Id: r.id, Kind: pick(s, "read", "edit"), Command: pick(s, "", "", "ls", forbidden)}
	p.host.Ask(p.native.id, driver.PermissionRequest{ID: r.id, ToolCall: call, Options: permissionOptions, Answer: r.hear})
	return r
}

func (p *process) askQuestion() *request {
	r := &request{process: p, id: p.sim.newTag().String()[1:]}
	asked := &messages.QuestionAsked{Text: r.id, Fields: []*messages.QuestionField{{Name: "word", Type: "string"}}}
	p.host.Question(p.native.id, driver.Question{ID: r.id, Asked: asked, Answer: func(with *messages.QuestionAnswered) { r.hear(inWords(with)) }})
	return r
}

// inWords is empty for a cancellation, which need not be stored.
func inWords(answer *messages.QuestionAnswered) string {
	if answer.GetOutcome() == messages.QuestionOutcome_QUESTION_OUTCOME_CANCELLED {
		return ""
	}
	return answer.GetOutcome().String() + answer.GetValues().GetFields()["word"].GetStringValue()
}

func (r *request) hear(answer string) {
	if stored := r.ledger.answers[r.id]; r.answered || answer != stored {
		r.sim.violate("%s got the answer %q (again: %v), and the log has %q", r.name(), answer, r.answered, stored)
	}
	r.answered = true
}

// wait returns once the request has an answer, which one that is withdrawn gets with nobody's help.
func (r *request) wait() {
	s := r.sim
	if s.yield(); !r.gone && s.strikes(agentWithdraws) {
		r.ledger.withdrawn = append(r.ledger.withdrawn, r.id)
		r.host.Withdraw(r.id)
	}
	s.await(func() bool { return r.answered || r.gone })
}

func (l *ledger) noteAnswer(id, answer string) {
	if _, again := l.answers[id]; again {
		l.sim.violate("the request %s of %s was answered twice", id, l.id)
	}
	l.answers[id] = answer
}

func (l *ledger) noteResolved(resolved *messages.PermissionResolved) {
	asked := l.events[resolved.GetId()-1].GetPermissionRequested()
	if asked.GetChild() != nil {
		l.checkRelayed(asked.GetChild(), asked.GetToolCall().GetId(), resolved.GetOptionId())
		return
	}
	l.noteAnswer(asked.GetToolCall().GetId(), resolved.GetOptionId())
	l.sim.count("permission", resolved.GetOutcome().String())
	if !l.state.GetEstablished() {
		return
	}
	if vetoed, heard := l.vetoed[asked.GetToolCall().GetId()]; l.sim.hooks.Permit != nil && (vetoed || !heard) && resolved.GetOptionId() == "yes" {
		l.sim.violate("request %d of %s was allowed without the hook's leave", asked.GetId(), l.id)
	}
	if resolved.GetRule() != "" {
		l.sim.count("path", "a rule answers")
	}
	if asked.GetToolCall().GetCommand() == forbidden && slices.Contains(l.state.GetRules().GetDeny(), forbiddenRule) && resolved.GetOptionId() == "yes" {
		l.sim.violate("request %d of %s was allowed against a deny rule", asked.GetId(), l.id)
	}
}

// checkWithdrawn runs when all is at rest, and nobody has answered what is open.
func (l *ledger) checkWithdrawn() {
	open := func(id string) bool {
		return slices.ContainsFunc(l.state.GetRequests(), func(r *messages.PermissionRequested) bool { return r.GetToolCall().GetId() == id }) ||
			slices.ContainsFunc(l.state.GetQuestions(), func(q *messages.QuestionAsked) bool { return q.GetText() == id })
	}
	if slices.ContainsFunc(l.withdrawn, open) {
		l.sim.violate("a request of %s was withdrawn, and stays open", l.id)
	}
}
