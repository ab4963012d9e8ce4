package admission

import (
	"math"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// tenant is a value of the tenant label. The zero tenant has all sessions without that label, and no cap of its own.
type tenant struct {
	labelled bool
	value    string
}

func (a *admission) tenantOf(request *mail.Admit) tenant {
	value, labelled := request.Labels[a.deps.TenantLabel]
	return tenant{labelled, value}
}

// room returns how many more agents a tenant's cap allows.
func (a *admission) room(t tenant) int {
	if !t.labelled || a.deps.Limits.TenantProcesses == 0 {
		return math.MaxInt
	}
	return a.deps.Limits.TenantProcesses - a.held[t]
}

// sendToBack lets every other tenant that waits have a turn before this one's next.
func (a *admission) sendToBack(served tenant) {
	var own []*mail.Admit
	others := a.waiting[:0]
	for _, request := range a.waiting {
		if a.tenantOf(request) == served {
			own = append(own, request)
		} else {
			others = append(others, request)
		}
	}
	a.waiting = slices.Concat(others, own)
}

// queue is how many of a tenant's agents wait.
type queue struct {
	tenant tenant
	length int
}

// queues returns the tenants that wait for a slot, in the order of their turns. It leaves out
// those who wait for their agent's other starts, for whom parking an idle agent would do nothing.
func (a *admission) queues() (queues []queue) {
	index, ahead := map[tenant]int{}, map[string]int{}
	for _, request := range a.waiting {
		if a.starting[request.Agent]+ahead[request.Agent] >= a.deps.Limits.Starting {
			continue
		}
		owner := a.tenantOf(request)
		if _, ok := index[owner]; !ok {
			index[owner], queues = len(queues), append(queues, queue{tenant: owner})
		}
		// One that its tenant's cap holds back does not start ahead of others.
		if queues[index[owner]].length++; queues[index[owner]].length <= a.room(owner) {
			ahead[request.Agent]++
		}
	}
	return queues
}
