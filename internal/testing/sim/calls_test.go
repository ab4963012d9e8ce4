package sim

import (
	"fmt"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// call is a user's request, and its answer.
type call struct {
	session  string
	request  any
	ledger   *ledger
	answers  chan *mail.Answer
	answered bool
	response any
	failure  *messages.Failure
	// jobs were known to be running when it was sent.
	jobs []*job
	// begun are the runs that had started by then.
	begun []*run
}

func (c *call) String() string { return fmt.Sprintf("%s to %s", describe(c.request), c.session) }

func (c *call) ok() bool { return c.answered && c.failure == nil }

// uncertain reports whether the request may have taken effect without the user being told so.
func (c *call) uncertain() bool {
	code := c.failure.GetCode()
	return !c.answered || code == fault.Store || code == fault.Internal
}

// call sends a request as the engine does, and waits. Only a crash leaves it unanswered.
func (s *simulation) call(l *ledger, request any) *call {
	c := s.send(l, request)
	if !s.host.closing {
		s.await(func() bool { return c.answered })
	}
	return c
}

func (s *simulation) send(l *ledger, request any) *call {
	h, c := s.host, &call{session: l.id, request: request, ledger: l, jobs: l.knownJobs(), answers: make(chan *mail.Answer, 2)}
	if h.closing || h.dead {
		// The engine answers such a caller by itself, once it has closed.
		return c
	}
	s.trace("user", "sends %v", c)
	s.calls = append(s.calls, c)
	yield := s.strikes(sessionIsPassing)
	command := commandOf(request)
	if command != nil {
		l.sent[command.GetKey()]++
	}
	if _, stops := request.(*messages.StopRequest); stops {
		c.begun = slices.DeleteFunc(slices.Clone(l.runs), func(r *run) bool { return r.attempt == 0 })
	}
	h.Send(h.Supervisor, &mail.Call{Session: l.id, Request: request, Command: command, Yield: yield, Answers: c.answers})
	return c
}

// hearAnswers runs after every step, so an answer is checked against the log as it was when it was given.
func (s *simulation) hearAnswers() {
	for _, c := range s.heard {
		if len(c.answers) > 0 {
			s.violate("%v was answered twice", c)
		}
	}
	s.calls = slices.DeleteFunc(s.calls, func(c *call) bool {
		if len(c.answers) == 0 {
			return false
		}
		answer := <-c.answers
		s.trace("user", "hears of %v: %v", c, outcome{answer.Response, answer.Failure})
		c.answered, c.response, c.failure = true, answer.Response, answer.Failure
		if s.heard = append(s.heard, c); c.failure == nil {
			c.ledger.checkAnswer(c)
		} else if !c.uncertain() {
			c.ledger.noteRefusal(c)
		}
		return true
	})
}

// checkAnswer wants whatever is acknowledged to be on the disk at that moment.
func (l *ledger) checkAnswer(c *call) {
	if l.repeats(c) {
		return
	}
	stored := true
	switch request := c.request.(type) {
	case *mail.Create:
		stored, l.promised = l.state.GetEstablished(), true
	case *messages.PromptRequest:
		stored = l.holds(c.response.(*messages.PromptResponse).GetRun(), request.GetContent())
	case *messages.SteerRequest:
		stored = l.holds(c.response.(*messages.SteerResponse).GetRun(), request.GetContent())
	case *messages.StopRequest:
		if request.GetRun() == 0 {
			l.checkStopped(c)
		}
		for _, r := range c.begun {
			if request.GetRun() == 0 || request.GetRun() == r.id {
				r.checkHalted(c)
			}
		}
		stored = request.GetRun() == 0 || l.run(request.GetRun()).ended != nil
	case *mail.Rewind:
		stored = l.checkRewind(request, c.response.(*messages.RewindResponse))
	case *messages.DeleteSessionRequest:
		stored = !l.exists
	case *messages.SetRequest:
		stored = l.has(c.response.(*messages.SetResponse).GetSession(), request.GetConfig())
	case *mail.Target:
		info := c.response.(*messages.SessionInfo)
		stored = info.GetAgent() == request.Agent && l.has(info, request.Explicit)
	case *messages.ResetRequest:
		stored = l.folds[c.response.(*messages.ResetResponse).GetSession().GetLastSeq()].GetTranscript().GetFirst() == nil
	}
	if !stored {
		l.sim.violate("%v was acknowledged, and the log does not bear that out", c)
	}
}

// noteRefusal wants a request that was refused to have had no effect, now or later: it may be sent again.
func (l *ledger) noteRefusal(c *call) {
	if c.failure.GetCode() == fault.Closed {
		l.sim.count("path", "a call is turned away")
	}
	if commandOf(c.request) != nil {
		// Another call with its key may take effect.
		return
	}
	done := false
	switch request := c.request.(type) {
	case *mail.Create:
		done = l.state.GetEstablished()
	case *messages.ResetRequest:
		l.resets--
	case *messages.DeleteSessionRequest:
		l.deletes--
	case *messages.PromptRequest:
		if request.GetKey() == "" {
			l.refused = append(l.refused, tagsIn(request.GetContent()[0].GetText())...)
		}
	case *messages.SteerRequest:
		l.refused = append(l.refused, tagsIn(request.GetContent()[0].GetText())...)
	}
	if done && l.exists || !l.exists && l.promised && l.deletes == 0 && !l.mayGoWithParent() {
		l.sim.violate("%v was refused, and has taken effect", c)
	}
	l.checkRefused()
}

func (l *ledger) checkRefused() {
	if l.resets < 0 {
		l.sim.violate("%s was reset more often than users were told", l.id)
	}
	for _, r := range l.runs {
		if slices.ContainsFunc(r.tags, func(t tag) bool { return slices.Contains(l.refused, t) }) {
			l.sim.violate("run %d of %s has a message that was refused", r.id, l.id)
		}
	}
}

func (l *ledger) holds(id uint64, content []*messages.Content) bool {
	r := l.run(id)
	return r != nil && containsAll(r.tags, tagsIn(content[0].GetText()))
}

// has reports whether the log, as far as an answer saw it, has these settings.
func (l *ledger) has(info *messages.SessionInfo, config *messages.Settings) bool {
	stored := flatten(l.folds[info.GetLastSeq()].Current().GetSnapshot().GetConfig())
	for field, value := range flatten(config) {
		if stored[field] != value {
			return false
		}
	}
	return true
}
