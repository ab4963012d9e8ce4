package session

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Short names for the reasons of a transfer.
const (
	transferNone      = messages.TransferReason_TRANSFER_REASON_UNSPECIFIED
	transferLost      = messages.TransferReason_TRANSFER_REASON_RESUME_FAILED
	transferUncertain = messages.TransferReason_TRANSFER_REASON_DELIVERY_UNCERTAIN
	transferFull      = messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED
	transferSwitch    = messages.TransferReason_TRANSFER_REASON_SWITCH
	transferLimit     = messages.TransferReason_TRANSFER_REASON_USAGE_LIMIT
	transferFork      = messages.TransferReason_TRANSFER_REASON_FORK
)

// path is the way into a native session.
type path int

const (
	inPlace path = iota // the live one, whose settings are put right
	resume              // the stored one, loaded again
	fresh               // a new one
)

// process is what is known of the session's live agent. The zero value says that there is none.
type process struct {
	agent string
	// used says that it has opened a native session.
	used bool
	// catalog is nil while it is not known.
	catalog *messages.Catalog
}

// plan chooses the way to an agent's native session, and takes the snapshot.
func plan(now *state.State, live process, agent string) *attaching {
	record := now.GetAgents()[agent]
	native := record.GetNative()
	a := &attaching{
		agent: agent, stored: record, process: live, snapshot: settings.Of(record.GetSnapshot()),
		path: fresh, stale: slices.Clone(record.GetRetired()), guard: guardOf(now), instructions: now.GetCreated().GetInstructions(),
	}
	if live.agent == agent {
		a.snapshot = a.snapshot.Take(live.catalog)
	}
	switch {
	case native == nil && now.GetForked():
		a.reason = transferFork
	case native.GetForeign() && native.GetPrompted():
		a.replace(transferLost, transcript.Imported)
	case native.Stuck():
		a.replace(transferLost, "the native session kept failing, with: "+native.GetTrouble().GetError())
	case native.GetUncertain():
		a.replace(transferUncertain, "")
	case native.GetExhausted():
		a.replace(transferFull, "")
	case live.agent == agent:
		a.path = inPlace
	case !native.GetPrompted():
		// Most agents keep no session that was never prompted, and nothing is lost with it.
	case native.GetId() == "":
		a.replace(transferLost, "the agent has no native ids")
	default:
		a.path = resume
	}
	return a
}

// planFor plans for an attempt of a run.
func planFor(now *state.State, live process, goal mail.Goal) *attaching {
	var a *attaching
	switch {
	case goal.Reset:
		a = planReset(now, live, false)
	case goal.Fallback != nil:
		a = planSwitch(now, live, goal.Fallback, transferLimit)
		a.switched.Fallbacks, a.detail = now.GetFallbacks(), goal.Detail
	default:
		a = plan(now, live, now.GetAgent())
	}
	if goal.Exhausted {
		if a.reason == transferUncertain {
			// The agent has said why it did not accept the handoff.
			a.reason = transferFull
		}
		a.replace(transferFull, goal.Detail)
	}
	a.goal = goal
	return a
}

func planReset(now *state.State, live process, restart bool) *attaching {
	a := plan(now, live, now.GetAgent())
	a.replace(transferNone, "")
	a.reason, a.detail, a.reset, a.restart = transferNone, "", true, restart
	return a
}

func planSwitch(now *state.State, live process, to *mail.Target, reason messages.TransferReason) *attaching {
	gained := slices.DeleteFunc(slices.Clone(to.MCPServers), func(name string) bool { return slices.Contains(now.GetCreated().GetMcpServers(), name) })
	carryOn, delegates := to.CarryOn, to.Delegates
	if to.Profile == "" {
		carryOn, delegates = now.GetCreated().GetCarryOn(), now.GetCreated().GetDelegates()
	}
	if len(gained) > 0 || !slices.Equal(delegates, now.GetCreated().GetDelegates()) {
		// An agent gets its servers and its tools when it starts.
		live = process{}
	}
	a := plan(now, live, to.Agent).storing(now, tighten(now, to))
	a.switched = &messages.AgentSwitched{
		Agent: to.Agent, Profile: to.Profile, Fallbacks: to.Fallbacks, Reason: reason, McpServers: gained, CarryOn: carryOn, Delegates: delegates,
	}
	chosen := to.Explicit
	switch {
	case to.Profile == "":
		a.switched.Profile, a.switched.Fallbacks = a.stored.GetProfile(), now.GetFallbacks()
	case to.Profile != a.stored.GetProfile():
		// On a return to the same profile, what the session has stored since then wins.
		chosen = settings.Merge(to.Config, to.Explicit)
	}
	a.snapshot = a.snapshot.Choose(chosen)
	if to.Agent != now.GetAgent() {
		a.reason = reason
	}
	return a
}

// inPlace returns the plan that puts a snapshot in force on the live native session, beginning at a field.
func (a *attaching) inPlace(snapshot settings.Snapshot, from string) *attaching {
	return &attaching{agent: a.agent, stored: a.stored, process: a.process, path: inPlace, snapshot: snapshot, from: from}
}

// storing adds changes of the policy and the rules, which the agent's mode must suit already.
func (a *attaching) storing(now *state.State, changes []proto.Message) *attaching {
	a.changes, a.guard = changes, guardOf(now.With(event.List(changes...)...))
	return a
}

// replace turns to a new native session. A move to another agent keeps its own reason.
func (a *attaching) replace(reason messages.TransferReason, detail string) {
	a.path, a.stale = fresh, append(a.stale, a.stored.GetNative().GetId())
	a.reason, a.detail = cmp.Or(a.reason, reason), cmp.Or(a.detail, detail)
}

// needless reports whether the agent can take a prompt as it is, with nothing to store first.
func (a *attaching) needless() bool {
	live := a.process.catalog
	a.guardMode()
	return a.path == inPlace && a.guard.notice == nil && a.snapshot.InForce(live) && a.snapshot.Settle(live).Since(a.stored.GetSnapshot()) == nil
}

// outcome returns the payloads that store an attaching whose restore has succeeded.
func (a *attaching) outcome(now *state.State) (payloads []proto.Message) {
	if a.reset {
		payloads = append(payloads, &messages.ContextReset{})
	}
	if a.switched != nil {
		payloads = append(payloads, a.switched)
	}
	payloads = append(payloads, a.changes...)
	if changed := a.snapshot.Since(a.stored.GetSnapshot()); changed != nil {
		payloads = append(payloads, changed)
	}
	if a.guard.notice != nil {
		payloads = append(payloads, a.guard.notice)
	}
	if a.path != inPlace {
		payloads = append(payloads, a.opened)
	}
	if a.reason != transferNone {
		payloads = append(payloads, &messages.TransferRecorded{
			Reason: a.reason, Detail: a.detail,
			FromAgent: now.GetAgent(), FromNativeId: now.Current().GetNative().GetId(), ToAgent: a.agent, ToNativeId: a.opened.GetNativeId(),
		})
	}
	return payloads
}
