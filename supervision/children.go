package supervision

import (
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	firstRebuildPause = time.Second
	lastRebuildPause  = 30 * time.Second
)

// child is a session that is in memory, or is between two actors.
type child struct {
	id string
	// pid is nil between two actors.
	pid      *actor.PID
	stopping bool
	// yielding says that it is to be handed over, and gets no other actor here.
	yielding bool
	// calls are with the actor, and held wait for the next one. Orphans were with one
	// that died, and are told so once the log says so.
	calls, held, orphans []*mail.Call

	// cause is set from the death of an actor until another has woken.
	cause *messages.Failure
	// unfinished says that the log may need putting in order, even if nobody calls.
	unfinished bool
	pause      time.Duration
	rebuild    deps.Timer

	busy      bool
	idleSince uint64
}

func (s *supervisor) call(call *mail.Call) {
	if s.closing {
		call.Reply(nil, fault.RuntimeClosed())
		return
	}
	c := s.sessions[call.Session]
	if c == nil {
		c = &child{id: call.Session, yielding: s.draining}
		s.sessions[c.id] = c
		if call.Yield && !s.draining {
			c.held, c.yielding = append(c.held, call), true
			s.spawn(c)
			return
		}
	}
	if _, ok := call.Request.(mail.Resume); ok {
		c.unfinished = true
	}
	if c.pid == nil || c.stopping {
		c.held = append(c.held, call)
		s.replace(c)
		return
	}
	c.calls = append(c.calls, call)
	s.deps.Send(c.pid, call)
}

func (s *supervisor) answer(answer *mail.Answer) {
	c := s.sessions[answer.Call.Session]
	if c == nil {
		return
	}
	if at := slices.Index(c.calls, answer.Call); at >= 0 {
		c.calls = slices.Delete(c.calls, at, at+1)
		answer.Call.Reply(answer.Response, answer.Failure)
	}
}

func (s *supervisor) woke(c *child) {
	if c != nil && !c.stopping {
		refuse(&c.orphans, c.cause)
		c.cause, c.pause, c.unfinished = nil, 0, true
	}
}

// leave is safe from a call that crosses it, since that call is still unanswered here.
func (s *supervisor) leave(c *child, final bool) {
	if c != nil && !c.stopping && (len(c.calls) == 0 || final) {
		c.unfinished = false
		s.stop(c)
	}
}

func (s *supervisor) broke(c *child, cause *messages.Failure, final bool) {
	if c == nil || c.stopping {
		return
	}
	if c.cause != nil {
		// It was rebuilt and died again. Its orphans have waited long enough.
		refuse(&c.orphans, c.cause)
		c.pause = min(max(firstRebuildPause, 2*c.pause), lastRebuildPause)
	}
	if final {
		c.unfinished = false
	} else {
		s.deps.Logger.Error("session broke", "session", c.id, "cause", cause.GetMessage())
	}
	c.cause, c.orphans, c.calls = cause, c.calls, nil
	s.stop(c)
}

func (s *supervisor) stop(c *child) {
	c.stopping, c.busy = true, false
	s.ctx.Stop(c.pid)
}

func (s *supervisor) terminated(who *actor.PID) {
	if c := s.byActor[who.GetId()]; c != nil {
		delete(s.byActor, who.GetId())
		c.pid, c.stopping = nil, false
		refuse(&c.calls, fault.RuntimeClosed())
		s.replace(c)
	}
}

// replace goes on with a session that has no actor, once its agent is gone too.
func (s *supervisor) replace(c *child) {
	if c.pid != nil || (c.cause != nil || c.yielding) && s.slots[c.id] != nil {
		return
	}
	last := s.closing || c.yielding
	// After a panic the next actor stores the failure, and callers hear of it then.
	// When the store is what failed, or there is no next actor, they hear now.
	if c.cause != nil && !c.rebuild.Running() && (c.cause.GetCode() != fault.Internal || !c.unfinished || c.pause > 0 || last) {
		refuse(&c.orphans, c.cause)
		s.deps.Feed.Fail(c.id, c.cause)
	}
	switch {
	case last || len(c.held) == 0 && !c.unfinished:
		refuse(&c.held, fault.RuntimeClosed())
		c.rebuild.Stop()
		delete(s.sessions, c.id)
		if c.yielding {
			s.deps.Yielded(c.id)
		}
	case len(c.held) > 0 || c.pause == 0:
		s.spawn(c)
	case !c.rebuild.Running():
		c.rebuild.Set(s.deps, s.ctx.Self(), c.pause, func() { s.spawn(c) })
	}
}

func (s *supervisor) spawn(c *child) {
	c.rebuild.Stop()
	wake := mail.Wake{Session: c.id, Cause: c.cause, Yield: c.yielding}
	if len(c.held) > 0 {
		_, wake.New = c.held[0].Request.(*mail.Create)
		c.unfinished = c.unfinished || wake.New
	}
	c.pid = s.ctx.Spawn(s.props(s.deps, wake))
	s.byActor[c.pid.GetId()] = c
	c.calls, c.held = c.held, nil
	for _, call := range c.calls {
		s.deps.Send(c.pid, call)
	}
}

func refuse(calls *[]*mail.Call, cause *messages.Failure) {
	for _, call := range *calls {
		call.Reply(nil, cause)
	}
	*calls = nil
}
