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

// recover notes that the native session works. An error that is known only by its kind, such as the
// agent's death, may be a different one when it comes again, so it no longer keeps a replacement away.
func (n *Native) recover() {
	n.Trouble, n.ClearedOf = nil, slices.DeleteFunc(n.ClearedOf, func(gist string) bool { return !fault.HasWords(gist) })
}

// blameless reports whether a failure is known to be no fault of the native session's.
func (n *Native) blameless(cause *messages.Failure) bool {
	return cause != nil && (fault.OfService(cause) || slices.Contains(n.GetClearedOf(), fault.Gist(cause)))
}
