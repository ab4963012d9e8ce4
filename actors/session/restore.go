package session

import (
	"time"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

// The session holds its settings as an immutable snapshot, and restores it on every native
// session in one order: the model, the mode, then the options by id. Each is sent once the agent
// reports the one before it in force. A restore that fails is reported to the supervisor, so
// ready, which alone lets a prompt through, comes only with the whole snapshot in force.

// catalogWait is how long an agent that opened a session without a catalog has to announce one.
const catalogWait = 2 * time.Second

// restoreInPlace sends nothing to a live agent that has not drifted.
func (a *attaching) restoreInPlace() effects {
	if a.guardMode(); a.from == "" && a.snapshot.InForce(a.process.catalog) {
		return a.restored()
	}
	return append(effects{setTimer{a.limit}}, a.beginRestore()...)
}

func (a *attaching) beginRestore() effects {
	if a.guardMode(); a.snapshot.Empty() && a.path != inPlace {
		return a.restored()
	}
	announce := effects{progress{messages.ExecutionStatus_EXECUTION_STATUS_RESTORING}}
	if a.process.catalog == nil {
		a.step = cataloging
		return append(announce, setTimer{catalogWait})
	}
	return append(announce, a.firstSetting()...)
}

func (a *attaching) cataloged() effects {
	a.guardMode()
	return append(effects{setTimer{a.limit}}, a.firstSetting()...)
}

func (a *attaching) firstSetting() effects {
	a.step, a.restore = restoring, a.snapshot.WithoutLegacyMode(a.process.catalog).Restore(a.agent, a.from, a.process.catalog)
	return a.nextSetting()
}

func (a *attaching) applied(in *mail.Applied) effects {
	if a.process.catalog = in.Catalog; in.Failure != nil {
		return a.fail(a.restore.Refused(in.Failure, in.Catalog))
	}
	return a.nextSetting()
}

func (a *attaching) nextSetting() effects {
	switch setting, failure := a.restore.Next(a.process.catalog); {
	case failure != nil:
		return a.fail(failure)
	case setting != nil:
		return effects{tellAgent{&mail.Apply{Setting: *setting}}}
	}
	a.snapshot = a.restore.Snapshot()
	return a.restored()
}

func (a *attaching) restored() effects {
	a.step, a.snapshot = done, a.snapshot.Settle(a.process.catalog)
	return effects{setTimer{}, ready{}}
}
