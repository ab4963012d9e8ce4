package admission_test

import (
	"fmt"
	"testing"

	"github.com/agentruntime/agentruntime/actors/admission"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/deps/depstest"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// tenants is an admission actor whose sessions belong to the tenant that their first letter names, or with "-" to none.
type tenants struct {
	*deps.Deps
	t *testing.T
	// Each mailbox stands for both a session and its provider.
	boxes map[string]*depstest.Mailbox
}

func startTenants(t *testing.T, processes, each int) *tenants {
	d := depstest.New(t)
	d.TenantLabel, d.Limits.TenantProcesses = "team", each
	// No agent here ever ends its start.
	d.Limits.Processes, d.Limits.Starting = processes, 100
	d.Admission = depstest.Spawn(t, d, admission.Props(d))
	return &tenants{d, t, map[string]*depstest.Mailbox{}}
}

func (r *tenants) apply(session string) *depstest.Mailbox {
	box := depstest.NewMailbox(r.t, r.Deps)
	r.boxes[session] = box
	request := &mail.Admit{Session: session, Owner: box.PID, Provider: box.PID}
	if session[0] != '-' {
		request.Labels = map[string]string{"team": session[:1]}
	}
	r.Send(r.Admission, request)
	return box
}

func (r *tenants) admitted(sessions ...string) {
	for _, session := range sessions {
		depstest.Next[*mail.Admitted](r.apply(session))
	}
}

func (r *tenants) waiting(sessions ...string) {
	for _, session := range sessions {
		depstest.Next[*mail.Waiting](r.apply(session))
	}
}

// handOver releases one session's slot, and requires that it goes to the other.
func (r *tenants) handOver(from, to string) {
	r.Send(r.Admission, &mail.Released{Session: from, Provider: r.boxes[from].PID})
	depstest.Next[*mail.Admitted](r.boxes[to])
}

// requireNotEvicted sends a second application, whose answer would come after any eviction.
func (r *tenants) requireNotEvicted(session string) {
	box := r.boxes[session]
	r.Send(r.Admission, &mail.Admit{Session: session, Provider: box.PID, Labels: map[string]string{"team": "nobody's"}})
	depstest.Next[*mail.Waiting](box)
}

func TestOneTenantsBusyAgentsCannotHoldEverySlot(t *testing.T) {
	r := startTenants(t, 64, 2)
	r.admitted("a0", "a1")
	for i := 2; i < 64; i++ {
		r.waiting(fmt.Sprint("a", i))
	}

	r.admitted("b0", "b1", "-0", "-1", "-2")

	r.waiting("b2")
	r.handOver("b0", "b2")
	r.handOver("a1", "a2")
}

func TestWaitingTenantsTakeTurnsWithNoCapOfTheirOwn(t *testing.T) {
	r := startTenants(t, 1, 0)
	r.admitted("a0")
	r.waiting("a1", "a2", "a3", "b0", "b1", "-0", "-1")

	last := "a0"
	for _, next := range []string{"a1", "b0", "-0", "a2", "b1", "-1", "a3"} {
		r.handOver(last, next)
		last = next
	}
}

func TestTenantsThatKeepComingBackStarveNobody(t *testing.T) {
	r := startTenants(t, 1, 0)
	r.admitted("b0")
	r.waiting("a0", "a1", "c0")
	r.handOver("b0", "a0")
	r.waiting("b1")
	r.handOver("a0", "c0")

	r.handOver("c0", "a1")
}

func TestATenantAtItsCapParksItsOwnIdleAgentAndNoOther(t *testing.T) {
	r := startTenants(t, 4, 1)
	r.admitted("b0", "a0")
	r.Send(r.Admission, &mail.Activity{Session: "b0"})
	r.waiting("a1", "a2", "a3")

	r.Send(r.Admission, &mail.Activity{Session: "a0"})

	depstest.Next[*mail.Evict](r.boxes["a0"])
	r.handOver("a0", "a1")
	r.requireNotEvicted("b0")
}

func TestATenantBelowItsCapParksAnyIdleAgentOfAFullRuntime(t *testing.T) {
	r := startTenants(t, 2, 2)
	r.admitted("a0", "a1")
	r.Send(r.Admission, &mail.Activity{Session: "a1"})

	r.waiting("b0")

	depstest.Next[*mail.Evict](r.boxes["a1"])
	r.handOver("a1", "b0")
}
