package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	stringSchema = `{"type": "string"}`
	mostDeaths   = 5
	// alikeBytes is about as much of a message as a replay is searched for.
	alikeBytes = 64
)

// course is what a ledger keeps of a run that may go on by itself.
type course struct {
	options *messages.RunOptions
	// pauses says that it may be between two attempts, and waiting that it has said so.
	pauses  bool
	waiting *messages.RunWaiting
	// passed says that its check has, since the last prompt. deaths counts the attempts that failed since a turn ended well.
	passed bool
	deaths int
	// noteDue says that a turn which the agent had accepted was cut short, and the agent is yet to be told.
	// A user's steer that comes as it ends takes the note's place.
	noteDue, steered bool
}

func (s *simulation) someOptions() *messages.RunOptions {
	if !s.unattended || s.oneIn(4) {
		return nil
	}
	options := &messages.RunOptions{CarryOn: !s.oneIn(4), Schema: pick(s, "", "", "", stringSchema)}
	if s.oneIn(3) {
		options.Until, options.MaxTurns = "make test", pick[uint32](s, 0, 1, 3)
	}
	return options
}

func waiting(l *ledger) bool { return l.current != nil && l.current.waiting != nil }
func pausing(l *ledger) bool { return l.current != nil && !l.current.open }

// checker is the [deps.Checker] of the simulation.
type checker struct{ sim *simulation }

func (checker) Known(context.Context, *messages.RunOptions) error { return nil }

func (c checker) Check(ctx context.Context, now *state.State, _ mail.Caller) (*messages.CheckEnded, error) {
	s, l := c.sim, c.sim.ledger(now.GetCreated().GetId())
	s.trace(l.id+" check", "begins")
	if f := &l.folder; ctx.Err() == nil && f.worktree && !f.there {
		s.violate("the check of %s runs with no worktree", l.id)
	}
	ended := &messages.CheckEnded{Check: now.GetRun().GetOptions().GetUntil(), Passed: s.calmed || s.oneIn(2)}
	switch s.yield(); {
	case s.strikes(checkHangs):
		stop := s.AfterFunc(time.Minute, func() { ended.Passed, ended.TimedOut = false, true })
		s.await(func() bool { return ended.GetTimedOut() || ctx.Err() != nil })
		stop()
	case s.strikes(checkCannotRun):
		return nil, errors.New("no shell")
	case s.strikes(calleePanics):
		panic(injected)
	}
	if !ended.GetPassed() {
		ended.ExitCode, ended.Output = 1, "FAIL "+s.newTag().String()
	}
	return ended, ctx.Err()
}

// tagOf returns the tag of a message. The runtime's notes have none in their text, and go by their place in the log.
func tagOf(e *messages.Event) tag {
	if e.GetUserMessage().GetOrigin() != messages.Origin_ORIGIN_UNSPECIFIED {
		return -tag(e.GetSeq())
	}
	return tagsIn(e.GetUserMessage().GetText())[0]
}

// spoken returns the tags that are in the text of these messages.
func (l *ledger) spoken(sent []tag) (tags []tag) {
	for _, t := range sent {
		if t > 0 {
			tags = append(tags, t)
		} else {
			tags = append(tags, tagsIn(l.events[-t-1].GetUserMessage().GetText())...)
		}
	}
	return tags
}

// endsWithMessages reports whether a prompt ends with the messages that the log has for it, after any schema.
func (l *ledger) endsWithMessages(r *run, blocks []string) bool {
	for _, seq := range slices.Backward(r.prompt.GetMessages()) {
		if len(blocks) == 0 || blocks[len(blocks)-1] != l.events[seq-1].GetUserMessage().GetText() {
			return false
		}
		blocks = blocks[:len(blocks)-1]
	}
	wanted, first := r.options.GetSchema(), r.prompt.GetMessages()[0] == r.id && !r.prompt.GetCommand()
	return wanted == "" || !first || len(blocks) > 0 && strings.Contains(blocks[len(blocks)-1], wanted)
}

// endsAlike reports whether a prompt ends with a note of the runtime's, in the same words as one that the native session has.
func (x *exchange) endsAlike() bool {
	end := x.turn.text[max(0, len(x.turn.text)-alikeBytes):]
	return len(x.own) > 0 && x.own[len(x.own)-1] < 0 && slices.ContainsFunc(x.native.turns, func(t *turn) bool { return strings.HasSuffix(t.text, end) })
}

// noteCourse follows an event of a run that has not ended.
func (l *ledger) noteCourse(r *run, e *messages.Event, wrong func(string)) {
	s := l.sim
	if e.GetSeq() == r.id {
		r.options = e.GetUserMessage().GetOptions()
	}
	if !l.state.GetEstablished() {
		// A fork is being copied.
		r.pauses = true
		return
	}
	switch p := e.GetPayload().(type) {
	case *messages.Event_UserMessage:
		r.noteDue = r.noteDue && p.UserMessage.GetOrigin() != messages.Origin_ORIGIN_CUT_SHORT
		r.steered = r.steered || r.open && p.UserMessage.GetOrigin() == messages.Origin_ORIGIN_UNSPECIFIED
		s.count("message", p.UserMessage.GetOrigin().String())
	case *messages.Event_RunStarted:
		r.pauses = r.options != nil || l.task() == r || len(l.state.GetCreated().GetDelegates()) > 0
	case *messages.Event_AttemptStarted:
		if until := r.waiting.GetUntil(); until != nil && s.now.Before(until.AsTime()) {
			wrong("starts an attempt before its wait is over")
		}
		r.waiting = nil
	case *messages.Event_RunWaiting:
		if r.waiting = p.RunWaiting; p.RunWaiting.GetUntil() == nil {
			s.count("path", "a run waits for its children")
		} else if s.count("path", "a run waits for a quota"); !r.options.GetCarryOn() {
			wrong("waits for a quota, and does not carry on")
		}
	case *messages.Event_PromptSent:
		if r.passed, r.steered = false, false; r.noteDue {
			wrong("goes on with no word of what cut the last turn short")
		}
	case *messages.Event_CheckEnded:
		r.passed = p.CheckEnded.GetPassed()
	case *messages.Event_QuestionAsked:
		if q := p.QuestionAsked; r.options.GetCarryOn() && q.GetChild() == nil && !q.GetAutomatic() {
			wrong("is a question that holds up a run which carries on")
		}
	case *messages.Event_AttemptEnded:
		l.noteCut(r, p.AttemptEnded)
	case *messages.Event_RunEnded:
		l.checkOutcome(r, p.RunEnded, wrong)
	}
}

// noteCut lets a run that carries on send again what no agent accepted. It may also send what an
// agent accepted too late for the log, unless that agent's own failure was all that went wrong.
func (l *ledger) noteCut(r *run, ended *messages.AttemptEnded) {
	cause := ended.GetCause()
	code := cause.GetCode()
	if cause == nil && !ended.GetUnsent() {
		// A reset ends no row of deaths: it may be made again after each.
		r.deaths = 0
	}
	if cause == nil || code == fault.Stopped || !r.options.GetCarryOn() {
		return
	}
	r.deaths, r.noteDue = r.deaths+1, r.noteDue || r.accepted && !r.steered
	clear(r.replaced)
	heardAll := code == fault.AgentExited || code == fault.UsageLimit || code == fault.ContextExhausted
	if !r.accepted && (!heardAll || !containsAll(l.taken, r.sent)) {
		sent := func(t tag) bool { return slices.Contains(r.sent, t) }
		l.spent, l.taken = slices.DeleteFunc(l.spent, sent), slices.DeleteFunc(l.taken, sent)
	}
}

// checkOutcome holds the end of a run to its options.
func (l *ledger) checkOutcome(r *run, ended *messages.RunEnded, wrong func(string)) {
	switch code := ended.GetCause().GetCode(); {
	case r != l.current:
	case ended.GetCause() != nil:
		outlives := code == fault.UsageLimit || code == fault.AgentExited || code == fault.Closed
		if r.options.GetCarryOn() && outlives && r.deaths < mostDeaths {
			wrong("ends a run that should carry on")
		}
	case len(r.cleared) > 0:
		// A message that clears the conversation takes the task with it.
	case r.options.GetUntil() != "" && !r.passed:
		wrong("completes a run whose check has not passed since its last turn")
	case r.options.GetSchema() != "" && !strings.HasPrefix(ended.GetResult(), `"reply`):
		wrong("completes a run whose result does not fit its schema")
	default:
		if r.deaths == 0 && r.attempt > 1 && r.options.GetCarryOn() {
			l.sim.count("path", "a run carries on to its end")
		}
		l.checkReported(r, wrong)
	}
}

// checkWait runs when all is at rest. A run that waits has no process, and something will end its wait.
// It returns how long a wait for a quota has yet to last.
func (l *ledger) checkWait() time.Duration {
	s, r := l.sim, l.current
	if !waiting(l) || l.folder.stuck {
		return 0
	}
	if slices.ContainsFunc(s.host.processes, func(p *process) bool { return p.ledger == l && !p.gone }) {
		s.violate("run %d of %s keeps its agent while it waits", r.id, l.id)
	}
	until := r.waiting.GetUntil()
	if until == nil {
		if !slices.ContainsFunc(r.children, (*ledger).atWork) {
			s.violate("run %d of %s waits for nothing: none of its children is at work", r.id, l.id)
		}
		return 0
	}
	if !slices.ContainsFunc(s.timers, func(t *timer) bool { return t.due.Equal(until.AsTime()) }) {
		s.violate("run %d of %s waits for nothing: no timer is set for the end of its wait", r.id, l.id)
	}
	return until.AsTime().Sub(s.now)
}
