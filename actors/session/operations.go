package session

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// operation is a command that needs the agent, and so excludes runs: a creation, a reset, a set, a switch or a rewind.
type operation struct {
	call *mail.Call
	// later is what callers have brought since it began, which wins over what its own did.
	later mail.Caller
	// rewound is set once a rewind is stored, and can no longer be stopped.
	rewound *messages.RewindResponse
	// held are the prompts that wait for a rewind to be stored.
	held []*mail.Call
}

// callIfAny returns the call of the operation, if there is one.
func (o *operation) callIfAny() *mail.Call {
	if o == nil {
		return nil
	}
	return o.call
}

// explain adds to the cause of its failure what is left as it was.
func (o *operation) explain(cause *messages.Failure, now *state.State) *messages.Failure {
	switch o.call.Request.(type) {
	case *messages.ResetRequest:
		return fault.Reword(cause, "reset failed: %s\nthe old conversation is unchanged", cause.GetMessage())
	case *messages.SetRequest:
		return fault.Reword(cause, "set failed: %s\nthe stored settings are unchanged", cause.GetMessage())
	case *mail.Rewind:
		if o.rewound == nil {
			return fault.Reword(cause, "rewind failed: %s\nnothing was changed", cause.GetMessage())
		}
		if !strings.HasPrefix(cause.GetMessage(), mail.HalfRewound) {
			return fault.Reword(cause, "%s: %s\nthe next prompt finishes the rewind first", mail.HalfRewound, cause.GetMessage())
		}
	case *mail.Target:
		return fault.Reword(cause, "switch failed: %s\nthe session stays on %s", cause.GetMessage(), now.GetAgent())
	}
	return cause
}

func (s *session) set(call *mail.Call, request *messages.SetRequest) effects {
	now := s.log.state
	rules, err := permission.Merge(now.GetRules(), request.GetRules(), request.GetRemoveRules())
	if err != nil {
		return effects{refuse{call, fault.From(err, fault.Invalid)}}
	}
	if now.GetCreated().GetParent() != nil && widens(now, request.GetPermissions(), rules) {
		return effects{refuse{call, fault.New(fault.Invalid, "session %q is a child, so its policy and rules can only be narrowed", s.log.name())}}
	}
	others, failure := hostChanges(now, request)
	if failure != nil {
		return effects{refuse{call, failure}}
	}
	changes := append(permissionChanges(now, request.GetPermissions(), rules), others...)
	fields := settings.Fields(request.GetConfig())
	if len(fields)+len(request.GetUnset()) == 0 {
		return effects{commit{event.List(changes...)}, describe{call}}
	}
	a, stored := plan(now, s.agent.process(), now.GetAgent()), now.Current().GetSnapshot()
	for _, id := range request.GetUnset() {
		if !settings.Of(stored).Has(id) && settings.Find(a.process.catalog, id) == nil {
			unknown := fault.New(fault.Invalid, "session %q has no option %q to unset; show the session to see its options", s.log.name(), id)
			return s.ifIdle(call, "change settings", refuse{call, unknown})
		}
	}
	snapshot := a.snapshot.Choose(request.GetConfig(), request.GetUnset()...)
	if s.agent != nil && len(fields) > 0 {
		return s.ifIdle(call, "change settings", operate{call, a.inPlace(snapshot, fields[0]).storing(now, changes)})
	}
	if changed := snapshot.Since(stored); changed != nil {
		changes = slices.Insert(changes, 0, proto.Message(changed))
	}
	return s.ifIdle(call, "change settings", commit{event.List(changes...)}, describe{call})
}

// stop cancels the queued runs that a request names, and ends what is in progress if it means that too.
func (s *session) stop(call *mail.Call, request *messages.StopRequest) effects {
	log, id, cause := &s.log, request.GetRun(), fault.New(fault.Stopped, "it was stopped")
	if id > log.state.GetSeq() {
		return effects{refuse{call, fault.NoRun(log.name(), id)}}
	}
	named := slices.DeleteFunc(slices.Clone(log.state.GetQueue()), func(r *state.Run) bool { return !request.GetAll() && r.GetId() != id })
	cancel := commit{endRuns(messages.RunStatus_RUN_STATUS_CANCELLED, cause, named...)}
	if id != 0 && id != log.state.GetRun().GetId() {
		return append(effects{cancel}, s.answerStop(call, id)...)
	}
	return effects{cancel, interrupt{cause, call}}
}

// answerStop answers a stop that has no run to end, once the children of the run that it names, or of any, have ended.
func (s *session) answerStop(call *mail.Call, run uint64) effects {
	if !slices.ContainsFunc(s.log.state.Working(), func(c *state.Child) bool { return run == 0 || c.GetInfo().GetRun() == run }) {
		return effects{answer{call, &messages.StopResponse{}}}
	}
	s.kin().holdStops(s.deps, s.ctx.Self(), []*mail.Call{call})
	return nil
}

func (s *session) interrupt(cause *messages.Failure, stop *mail.Call) effects {
	if o := s.operation(); o != nil && o.rewound != nil {
		// A rewind that is stored must go to its end, and no agent is at work meanwhile.
		// A session that is leaving need not wait for that, since the log has the intent.
		if stop == nil {
			return append(s.files.drop(endingRewind), becomeIdle{o.explain(cause, s.log.state)})
		}
		return s.answerStop(stop, 0)
	}
	if stop != nil {
		s.stops = append(s.stops, stop)
	}
	switch p := s.phase.(type) {
	case *activeRun:
		if p.stopped = true; p.cause == nil || p.cause.GetCode() == fault.Closed {
			p.cause = cause
		}
		return effects{send{p.pid, &mail.Stop{Cause: cause}}}
	case *operation:
		return s.giveUp(cause, nil)
	}
	if s.log.state.GetRun() != nil && cause.GetCode() != fault.Closed {
		// It was left for another host to go on with.
		return effects{commit{s.log.endRun(&messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_INTERRUPTED, Cause: cause})}, becomeIdle{}}
	}
	if stop != nil && s.agent.mayBeWorking() {
		return append(stopWork(&s.log), becomeIdle{})
	}
	return effects{commit{s.log.cancelRequests()}, becomeIdle{}}
}

// becomeIdle answers all who waited for the end of the run or the operation.
func (s *session) becomeIdle(cause *messages.Failure) (answers effects) {
	switch p := s.phase.(type) {
	case *activeRun:
		s.ctx.Stop(p.pid)
		answers = s.files.drop(beforeRun, afterRun)
		for _, call := range p.offered {
			if _, delegating := call.Request.(mail.Delegate); delegating {
				answers = append(answers, refuse{call, notInTurn()})
			} else {
				answers = append(answers, refuse{call, nothingToSteer(&s.log)})
			}
		}
	case *operation:
		switch {
		case cause != nil:
			for _, call := range append([]*mail.Call{p.call}, p.held...) {
				answers = append(answers, refuse{call, cause})
			}
		case p.rewound != nil:
			answers = effects{answer{p.call, p.rewound}}
		default:
			answers = effects{describe{p.call}, adopt{p.later}}
		}
	}
	if stopping(s.log.state) {
		s.kin().holdStops(s.deps, s.ctx.Self(), s.stops)
		s.stops = nil
	}
	for _, call := range s.stops {
		answers = append(answers, answer{call, &messages.StopResponse{}})
	}
	s.phase, s.stops = idle{}, nil
	return answers
}
