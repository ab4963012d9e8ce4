// Package admission is the actor that decides who may start a process. It is part of the
// runtime's inside, and its API may change: hosts use package agentruntime.
package admission

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// Props returns the admission actor's props.
func Props(d *deps.Deps) *actor.Props {
	return d.Props(func() actor.Actor {
		return &admission{deps: d, slots: map[string]*slot{}, starting: map[string]int{}, held: map[tenant]int{}}
	})
}

type admission struct {
	deps *deps.Deps
	ctx  actor.Context

	slots map[string]*slot
	// starting counts the starts under way for each agent, so that one whose starts hang delays no other.
	starting map[string]int
	// held counts each tenant's slots.
	held map[tenant]int
	// waiting is in the order of the turns to come.
	waiting []*mail.Admit
	// moments counts the times that a session has become idle, and so orders them.
	moments uint64
	// awaited are the sessions whose agents' ends the supervisor waits for.
	awaited []string
	close   *mail.Close
}

// slot is the room that one agent takes, from its admission until its processes are gone.
// A session has at most one, so two of its agents never work at once.
type slot struct {
	*mail.Admit
	starting bool
	evicted  bool
	// idleSince is zero while the session is busy.
	idleSince uint64
}

func (a *admission) Receive(ctx actor.Context) {
	a.ctx = ctx
	a.note(ctx.Message())
	a.admit()
	a.makeRoom()
	if request, ok := ctx.Message().(*mail.Admit); ok && slices.Contains(a.waiting, request) {
		a.deps.Send(request.Provider, &mail.Waiting{})
	}
	a.reportEnds()
}

// Recover follows a panic. The slots stay, as their agents run, and those who wait for one are refused.
func (a *admission) Recover(_ any, cause *messages.Failure) {
	for _, request := range a.waiting {
		a.deps.Send(request.Provider, &mail.Refused{Cause: cause})
	}
	a.waiting = nil
	a.reportEnds()
}

// note only keeps the books. It calls nothing that could panic, so no message is lost.
func (a *admission) note(message any) {
	switch msg := message.(type) {
	case *mail.Admit:
		a.waiting = append(a.waiting, msg)
	case *mail.Settled:
		a.settle(msg.Session, msg.Provider)
	case *mail.Released:
		a.waiting = slices.DeleteFunc(a.waiting, func(w *mail.Admit) bool { return w.Provider.Equal(msg.Provider) })
		if a.settle(msg.Session, msg.Provider) {
			a.free(msg.Session)
		}
	case *mail.Activity:
		if held := a.slots[msg.Session]; held != nil {
			if a.moments, held.idleSince = a.moments+1, 0; !msg.Busy {
				held.idleSince = a.moments
			}
		}
	case *mail.EvictDeclined:
		if held := a.slots[msg.Session]; held != nil {
			held.evicted = false
		}
	case *mail.AwaitAgent:
		a.awaited = append(a.awaited, msg.Session)
	case *mail.Close:
		a.close = msg
	}
}

// settle stops counting a provider as starting, and reports whether it holds a slot.
func (a *admission) settle(session string, provider *actor.PID) bool {
	held := a.slots[session]
	if held == nil || !held.Provider.Equal(provider) {
		return false
	}
	if held.starting {
		held.starting = false
		if a.starting[held.Agent]--; a.starting[held.Agent] == 0 {
			delete(a.starting, held.Agent)
		}
	}
	return true
}

func (a *admission) free(session string) {
	owner := a.tenantOf(a.slots[session].Admit)
	delete(a.slots, session)
	if a.held[owner]--; a.held[owner] == 0 {
		delete(a.held, owner)
	}
}

// admit gives out the free slots to the tenants in turn, and within a tenant in order of arrival.
func (a *admission) admit() {
	for len(a.slots) < a.deps.Limits.Processes {
		at := slices.IndexFunc(a.waiting, func(w *mail.Admit) bool {
			return a.starting[w.Agent] < a.deps.Limits.Starting && a.slots[w.Session] == nil && a.room(a.tenantOf(w)) > 0
		})
		if at < 0 {
			return
		}
		next := a.waiting[at]
		a.deps.Send(next.Provider, &mail.Admitted{})
		a.waiting = slices.Delete(a.waiting, at, at+1)
		a.slots[next.Session] = &slot{Admit: next, starting: true}
		a.starting[next.Agent]++
		a.held[a.tenantOf(next)]++
		a.sendToBack(a.tenantOf(next))
	}
}

// makeRoom has an idle agent parked for each that is left waiting at a cap.
// A tenant at its own cap can use only the room of its own agents.
func (a *admission) makeRoom() {
	wanted := 0
	for _, q := range a.queues() {
		room := a.room(q.tenant)
		if q.length > room {
			room += a.evict(q.length-room, func(held *slot) bool { return a.tenantOf(held.Admit) == q.tenant })
		}
		wanted += min(q.length, room)
	}
	if short := wanted - (a.deps.Limits.Processes - len(a.slots)); short > 0 {
		a.evict(short, func(*slot) bool { return true })
	}
}

// evict parks the agents that have been idle longest until enough are on their way out, and returns how many are.
func (a *admission) evict(enough int, among func(*slot) bool) int {
	for {
		victim, leaving := a.longestIdle(among)
		if victim == nil || leaving >= enough {
			return leaving
		}
		a.deps.Send(victim.Owner, &mail.Evict{})
		victim.evicted = true
	}
}

// longestIdle returns the agent that has been idle longest, and how many are on their way out.
func (a *admission) longestIdle(among func(*slot) bool) (victim *slot, leaving int) {
	for session, held := range a.slots {
		switch {
		case !among(held):
		case held.evicted || slices.Contains(a.awaited, session):
			leaving++
		case held.idleSince != 0 && (victim == nil || held.idleSince < victim.idleSince):
			victim = held
		}
	}
	return victim, leaving
}

// reportEnds answers those who wait for agents to be gone.
func (a *admission) reportEnds() {
	for at, session := range slices.Backward(a.awaited) {
		if a.slots[session] == nil {
			a.deps.Send(a.deps.Supervisor, &mail.AgentGone{Session: session})
			a.awaited = slices.Delete(a.awaited, at, at+1)
		}
	}
	if a.close != nil && len(a.slots) == 0 {
		a.close.Done.Raise()
		a.ctx.Stop(a.ctx.Self())
	}
}
