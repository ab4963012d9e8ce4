package state

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// keptErrors is how many errors a native session can be cleared of.
const keptErrors = 8

// Stuck reports whether the native session is to be replaced for its failures.
func (n *Native) Stuck() bool {
	return n.GetTrouble().GetNext() == messages.RecoveryStep_RECOVERY_STEP_REPLACE
}

// onTrial reports whether the native session is given up for an error that may yet prove to be the service's.
func (n *Native) onTrial() bool {
	return n.Stuck() || n.GetUncertain() && n.GetAccepted() && n.GetTrouble() != nil
}

func (a *Agent) planRecovery(run uint64, plan *messages.RecoveryPlanned) {
	if plan.GetNext() != messages.RecoveryStep_RECOVERY_STEP_GO_BACK {
		a.Native.Trouble, a.Native.TroubleRun = plan, run
		return
	}
	a.retire()
	a.Native, a.Original = a.Original, nil
	a.Native.Uncertain = false
	a.Native.Trouble, a.Native.ClearedOf = nil, keepLast(a.Native.ClearedOf, plan.GetError(), keptErrors)
}

// blameless reports whether a failure is known to be no fault of the native session's.
func (n *Native) blameless(cause *messages.Failure) bool {
	return cause != nil && (fault.OfService(cause) || slices.Contains(n.GetClearedOf(), fault.Gist(cause)))
}
