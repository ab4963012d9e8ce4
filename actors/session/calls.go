package session

import (
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

func (s *session) call(call *mail.Call) {
	if s.answerRead(call) {
		return
	}
	if _, again := call.Request.(*messages.DeleteSessionRequest); !again && len(s.deleting) > 0 {
		s.refuse(call, fault.NoSession(s.name()))
		return
	}
	switch request := call.Request.(type) {
	case *mail.Create:
		s.create(call, request) // create.go
	case *messages.PromptRequest:
		s.prompt(call, request) // queue.go
	case *messages.StopRequest:
		s.stop(call, request) // stop.go
	case *messages.SteerRequest:
		s.steer(call, request) // attempts.go
	case *messages.PermitRequest:
		s.permit(call, request) // permissions.go
	case *messages.ResetRequest:
		s.reset(call, request) // operations.go
	case *messages.SetRequest:
		s.set(call, request)
	case *mail.Target:
		s.switchTo(call, request)
	case mail.Reload:
		s.reload(call, request.Skills)
	case *messages.ParkRequest:
		s.parkFor(call) // leave.go
	case *messages.DeleteSessionRequest:
		s.delete(call)
	default:
		s.refuse(call, fault.New(fault.Invalid, "%T is not a request for a session", request))
	}
}

// answerRead serves the calls that change nothing. They need not wait behind a commit.
func (s *session) answerRead(call *mail.Call) bool {
	if _, broken := s.wait.(halted); !s.awake || broken {
		return false
	}
	switch call.Request.(type) {
	case *messages.GetSessionRequest:
		s.answer(call, s.info())
	case mail.Inspect:
		s.answer(call, s.state)
	case mail.Resume:
		s.answer(call, nil)
	default:
		return false
	}
	return true
}

func (s *session) reload(call *mail.Call, found []*messages.Skill) {
	diff := s.state.SkillsDiff(found)
	if diff == nil {
		s.answer(call, diff)
		return
	}
	s.commit(event.List(&messages.SkillsChanged{Diff: diff}), func() { s.answer(call, diff) })
}

func (s *session) answer(call *mail.Call, response any) {
	s.deps.Send(s.deps.Supervisor, &mail.Answer{Call: call, Response: response})
}

func (s *session) refuse(call *mail.Call, failure *messages.Failure) {
	s.deps.Send(s.deps.Supervisor, &mail.Answer{Call: call, Failure: failure})
}

func (s *session) name() string { return s.state.GetCreated().GetName() }

func (s *session) working() bool {
	return s.operation != nil || s.state.GetRun() != nil || len(s.state.GetQueue()) > 0
}

// refuseIfBusy guards the commands that need an idle session.
func (s *session) refuseIfBusy(call *mail.Call, verb string) bool {
	if !s.working() {
		return false
	}
	what := "a run"
	if s.operation != nil {
		what = "another command"
	}
	s.refuse(call, fault.New(fault.Busy, "cannot %s: session %q is busy with %s; wait for it to end, or stop it", verb, s.name(), what))
	return true
}

func (s *session) reportActivity() {
	if busy := s.working(); busy != s.busy {
		s.busy = busy
		s.deps.Send(s.deps.Supervisor, &mail.Activity{Session: s.id, Busy: busy})
	}
}
