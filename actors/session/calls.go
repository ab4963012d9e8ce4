package session

import (
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func (s *session) call(call *mail.Call) effects {
	if s.answerRead(call) {
		return nil
	}
	if call.Command == nil {
		return s.command(call)
	}
	if d := s.deps; s.keys.begin(call) {
		s.await(func() mail.Message { return findCommand(d, call) })
	}
	return nil
}

// callOnce carries out a command, unless its key has done so before.
func (s *session) callOnce(found *commandFound) effects {
	if replayed := s.keys.replay(found); replayed != nil {
		return replayed
	}
	return s.command(found.call)
}

func (s *session) command(call *mail.Call) effects {
	// A parent must not take its child for gone while that is still at work, or may yet be kept.
	if _, tending := call.Request.(*state.TendRequest); s.departure.reason == deleting && !isDelete(call) && !tending {
		return effects{refuse{call, fault.NoSession(s.log.name())}}
	}
	switch request := call.Request.(type) {
	case *mail.Create:
		if s.log.state.GetSeq() > 0 {
			// A creation that is repeated has the same id.
			return effects{refuse{call, fault.New(fault.Busy, "session %q is being made, or has been; try again", s.log.name())}}
		}
		return effects{commit{creation(request)}, woke{call}}
	case mail.Reload:
		return reload(&s.log, call, request.Skills)
	case *messages.DeleteSessionRequest:
		if failure := s.mayDelete(request); failure != nil {
			return effects{refuse{call, failure}}
		}
		return s.departure.delete(&s.log, call)
	case *messages.RenameRequest:
		return rename(s.log.state, call, request.GetName())
	case mail.Repeat:
		return effects{refuse{call, fault.New(fault.NothingPending, "no command has had that key")}}

	case mail.Delegate:
		if s.run() == nil {
			return effects{refuse{call, notInTurn()}}
		}
		return s.run().offer(call, &mail.Delegating{Call: call})
	case mail.CancelChild:
		return cancelChild(s.log.state, call, request.IDOrName)
	case *state.TendRequest:
		if child := request.GetLeaving(); child != "" {
			return noteChild(s.log.state, call, child)
		}
		return s.parent.tended(&s.log, call, request)

	case *messages.PromptRequest:
		if s.operation().holds(call) {
			return nil
		}
		return s.prompt(call, request)
	case *messages.SteerRequest:
		return s.run().steer(&s.log, call, request, s.deps.Limits.Queue)
	case *messages.StopRequest:
		return s.stop(call, request)
	case *messages.PermitRequest:
		return permit(&s.log, s.kin(), call, request)
	case *messages.AnswerRequest:
		return answerQuestion(&s.log, s.kin(), call, request)

	case *messages.SetRequest:
		return s.set(call, request)
	case *messages.ResetRequest:
		return s.ifIdle(call, "reset", operate{call, planReset(s.log.state, s.agent.process(), request.GetRestart())})
	case *mail.Rewind:
		return s.rewind(call, request)
	case mail.TakeCheckpoint:
		return s.files.add(forDiff, call)
	case *mail.Target:
		if failure := request.Unconfined(s.log.state); failure != nil {
			return effects{refuse{call, failure}}
		}
		return s.ifIdle(call, "switch", operate{call, planSwitch(s.log.state, s.agent.process(), request, transferSwitch)})
	case *messages.ParkRequest:
		if request.GetWhenIdle() && (s.busy() || s.log.state.GetBackgroundWork()) {
			s.departure.parking = s.agent != nil
			return effects{answer{call, &messages.ParkResponse{}}}
		}
		return s.ifIdle(call, "park", append(park(&s.log, "it was parked"), answer{call, &messages.ParkResponse{}})...)
	}
	return effects{refuse{call, fault.New(fault.Invalid, "%T is not a request for a session", call.Request)}}
}

// answerRead serves the calls that change nothing. They need not wait behind a commit.
func (s *session) answerRead(call *mail.Call) bool {
	if _, asleep := s.phase.(*waking); asleep {
		return false
	}
	switch call.Request.(type) {
	case *messages.GetSessionRequest:
		s.answer(call, s.describe(call))
	case mail.Inspect:
		s.answer(call, mail.View{State: s.log.state, Caller: s.caller})
	case mail.Resume:
		s.answer(call, mail.Resume{})
	default:
		return false
	}
	return true
}

// answer accepts a call. Only now does what its caller brought become the session's.
func (s *session) answer(call *mail.Call, response any) {
	if o := s.operation(); o != nil {
		o.later = o.later.With(call.Caller)
	}
	s.adopt(call.Caller)
	s.keys.end(call, &s.inbox)
	s.deps.Send(s.deps.Supervisor, &mail.Answer{Call: call, Response: response})
}

func (s *session) adopt(brought mail.Caller) {
	if caller := s.caller.With(brought); caller != s.caller {
		s.caller = caller
		s.deps.Send(s.deps.Supervisor, &mail.Remember{Session: s.id, Caller: caller})
	}
}

// describe returns the session's info, as the response to a call.
func (s *session) describe(call *mail.Call) proto.Message {
	info := s.log.state.Info()
	if s.agent != nil && s.attaching == nil {
		info.Catalog = proto.CloneOf(s.agent.catalog)
	}
	switch call.Request.(type) {
	case *messages.GetSessionRequest:
		return &messages.GetSessionResponse{Session: info}
	case *messages.SetRequest:
		return &messages.SetResponse{Session: info}
	case *messages.RenameRequest:
		return &messages.RenameResponse{Session: info}
	case *messages.ResetRequest:
		return &messages.ResetResponse{Session: info}
	}
	return info
}

// ifIdle guards the commands that need an idle session.
func (s *session) ifIdle(call *mail.Call, command string, then ...effect) effects {
	if !s.busy() {
		return then
	}
	if s.departure.reason == yielding && s.phase == (idle{}) {
		// Its queue is for its next node to run, and so the answer is that node's to give.
		return effects{refuse{call, fault.RuntimeClosed()}}
	}
	what := "a run"
	if s.operation() != nil {
		what = "another command"
	}
	return effects{refuse{call, fault.New(fault.Busy, "cannot %s: session %q is busy with %s; wait for it to end, or stop it", command, s.log.name(), what)}}
}

func isDelete(call *mail.Call) bool {
	_, ok := call.Request.(*messages.DeleteSessionRequest)
	return ok
}

func reload(log *journal, call *mail.Call, found []*messages.Skill) effects {
	diff := log.state.SkillsDiff(found)
	if diff == nil {
		return effects{answer{call, diff}}
	}
	return effects{commit{event.List(&messages.SkillsChanged{Diff: diff})}, answer{call, diff}}
}

// kin returns the session's family, which it makes when it is first needed.
func (s *session) kin() *family {
	if s.family == nil && len(s.log.state.GetChildren()) > 0 {
		s.family = newFamily()
	}
	return s.family
}
