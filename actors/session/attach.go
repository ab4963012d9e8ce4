package session

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/actors/provider"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// operate begins an operation, which ends when its attaching does.
type operate struct {
	call *mail.Call
	plan *attaching
}

func (s *session) attach(a *attaching) effects {
	s.attaching = s.guarded(a)
	return a.Step(begin{s.deps.Limits.StartTimeout})
}

// carryOutAttaching connects the attaching machine to the log, the clock and the provider.
func (s *session) carryOutAttaching(next effect) effects {
	a := s.attaching
	switch e := next.(type) {
	case operate:
		s.phase = &operation{call: e.call}
		return s.attach(e.plan)
	case startExecution:
		started := &messages.ExecutionStarted{Number: s.log.state.GetExecution().GetNumber() + 1, Agent: a.agent}
		return effects{commit{append(s.log.stopExecution("the session is moving on"), s.log.inRun(started)...)}}
	case launch:
		if now := s.log.state; now.KeepsFiles() && (!s.files.ready || now.Rewinding()) {
			return s.files.add(forLaunch, s.operation().callIfAny())
		}
		created := s.log.state.CreatedWith(a.switched.GetMcpServers())
		if cwd := s.log.state.Cwd(); cwd != created.GetCwd() || a.switched != nil {
			created = proto.CloneOf(created)
			if created.Cwd = cwd; a.switched.GetReason() == transferSwitch {
				created.Delegates = a.switched.GetDelegates()
			}
		}
		start := deps.Start{Session: created, State: s.log.state, Agent: a.agent, Caller: s.caller}
		if o := s.operation(); o != nil {
			start.Caller = s.caller.With(o.call.Caller)
		}
		s.agent = &link{name: a.agent, pid: s.ctx.Spawn(provider.Props(s.deps, start))}
	case progress:
		return effects{commit{s.log.progress(e.status)}}
	case setTimer:
		if s.attachTimer.Stop(); e.after > 0 {
			s.attachTimer.Set(s.deps, s.ctx.Self(), e.after, timedOut{})
		}
	case ready:
		return s.ready()
	case giveUp:
		return s.giveUp(e.cause, e.verdict)
	default:
		panic(fmt.Sprintf("%T is no effect", next))
	}
	return nil
}

// ready stores an attaching's outcome. But if it moves a run's conversation, the run must write that through its gate.
func (s *session) ready() effects {
	a := s.attaching
	events := s.log.inRun(a.outcome(s.log.state)...)
	if a.path == inPlace {
		events = append(events, s.log.progress(messages.ExecutionStatus_EXECUTION_STATUS_READY)...)
	}
	switch {
	case s.run() == nil:
		if a.path != inPlace {
			events = append(events, event.List(budgetWarning(s.log.state, events)...)...)
		}
		return append(a.store(&s.log, events), becomeIdle{})
	case a.switched == nil && a.reason == transferNone && !a.reset:
		return append(a.store(&s.log, events), serve{})
	}
	return effects{serve{events}}
}

// store commits events. If there is an attaching they hold its outcome, and end it.
func (a *attaching) store(log *journal, events []*messages.Event) effects {
	if a == nil {
		return effects{commit{events}}
	}
	then := effects{commit{slices.Concat(events, log.withoutRepeats(a.agent, a.notices))}, attached{}}
	if a.path != inPlace {
		then = append(then, tellAgent{&mail.Retire{}})
	}
	return then
}

// abandon gives up an attaching that is no longer wanted. Its agent goes too: it
// holds a native session that is not the stored one, or settings that are half restored.
func (s *session) abandon() effects {
	s.dropAttaching()
	return park(&s.log, "the attempt ended before its prompt was sent")
}

func (s *session) dropAttaching() {
	s.attachTimer.Stop()
	s.attaching = nil
	s.agenda.push(s.files.drop(forLaunch))
}
