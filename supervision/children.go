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
	id    string
	stage stage
	// pid is nil between two actors.
	pid *actor.PID
	// yielding says that it is to be handed over, and gets no other actor here.
	yielding bool
	busy     bool
	// calls are with the actor, and held wait for the next one. Orphans were with one
	// that died, and are told so once the log says so.
	calls, held, orphans []*mail.Call

	// cause is set from the death of an actor until another has woken.
	cause *messages.Failure
	// unfinished says that the log may need putting in order, even if nobody calls.
	unfinished bool
	pause      time.Duration
	rebuild    deps.Timer
}

// stage is where a child is on the way from one actor to the next.
type stage int

const (
	vacant      stage = iota // it has neither an actor nor an agent
	running                  // its actor takes calls
	stopping                 // its actor has been told to stop
	agentEnding              // its actor is gone, and its agent may not be
)

func (c *child) running() bool { return c != nil && c.stage == running }

func (c *child) woke() {
	if c.running() {
		refuse(&c.orphans, c.cause)
		c.cause, c.pause, c.unfinished = nil, 0, true
	}
}

func (c *child) died(cause *messages.Failure) {
	if c.cause != nil {
		// It was rebuilt and died again. Its orphans have waited long enough.
		refuse(&c.orphans, c.cause)
		c.pause = min(max(firstRebuildPause, 2*c.pause), lastRebuildPause)
	}
	c.cause, c.orphans, c.calls = cause, c.calls, nil
}

func (s *supervisor) call(call *mail.Call) {
	if s.close != nil {
		call.Reply(nil, fault.RuntimeClosed())
		return
	}
	c, known := s.sessions[call.Session]
	if !known {
		c = &child{id: call.Session, yielding: s.drain != nil || call.Yield}
		s.sessions[c.id] = c
	}
	if _, ok := call.Request.(mail.Resume); ok {
		c.unfinished = true
	}
	if c.running() {
		c.calls = append(c.calls, call)
		s.deps.Send(c.pid, call)
		return
	}
	if c.held = append(c.held, call); !known && s.drain == nil {
		s.spawn(c)
	} else {
		s.goOn(c)
	}
}

func (s *supervisor) answer(answer *mail.Answer) {
	if c := s.sessions[answer.Call.Session]; c != nil {
		if at := slices.Index(c.calls, answer.Call); at >= 0 {
			c.calls = slices.Delete(c.calls, at, at+1)
			answer.Call.Reply(answer.Response, answer.Failure)
		}
	}
}

// leave is safe from a call that crosses it, since that call is still unanswered here.
func (s *supervisor) leave(c *child, final bool) {
	if c.running() && (len(c.calls) == 0 || final) {
		c.unfinished = false
		s.stop(c)
	}
}

func (s *supervisor) broke(c *child, cause *messages.Failure, final bool) {
	if !c.running() {
		return
	}
	if final {
		c.unfinished = false
		delete(s.callers, c.id)
	} else {
		s.deps.Logger.Error("session broke", "session", c.id, "cause", cause.GetMessage())
	}
	c.died(cause)
	s.stop(c)
}

func (s *supervisor) stop(c *child) {
	c.stage, c.busy = stopping, false
	s.ctx.Stop(c.pid)
}

func (s *supervisor) terminated(c *child) {
	if c == nil {
		return
	}
	delete(s.byActor, c.pid.GetId())
	c.pid = nil
	refuse(&c.calls, fault.RuntimeClosed())
	if c.cause != nil || c.yielding {
		s.awaitAgent(c)
	} else {
		s.vacate(c)
	}
}

// awaitAgent keeps a failure from being told, and a session from being handed over, while its agent may still work.
func (s *supervisor) awaitAgent(c *child) {
	c.stage = agentEnding
	c.rebuild.Stop()
	s.deps.Send(s.deps.Writer, &mail.AwaitAgent{Session: c.id})
}

func (s *supervisor) vacate(c *child) {
	c.stage = vacant
	s.goOn(c)
}

// goOn gives a vacant child its next actor, now or after a pause, or lets go of it.
func (s *supervisor) goOn(c *child) {
	if c.stage != vacant {
		return
	}
	last := s.close != nil || c.yielding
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
			delete(s.callers, c.id)
			s.deps.Yielded(c.id)
		}
	case len(c.held) > 0 || c.pause == 0:
		s.spawn(c)
	case !c.rebuild.Running():
		c.rebuild.Set(s.deps, s.ctx.Self(), c.pause, c)
	}
}

func (s *supervisor) spawn(c *child) {
	c.rebuild.Stop()
	wake := mail.Wake{Session: c.id, Failed: markFailed(c.cause), Yield: c.yielding, Caller: s.callers[c.id]}
	if len(c.held) > 0 {
		wake.New = c.held[0].Creates()
		c.unfinished = c.unfinished || wake.New
	}
	c.stage, c.pid = running, s.ctx.Spawn(s.props(s.deps, wake))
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
