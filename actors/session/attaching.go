package session

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	// loadPause is the pause before the second load. It doubles for each later one.
	loadPause = 250 * time.Millisecond
	// keptNotices bounds what is kept of a native session that is not stored yet.
	keptNotices = 64
)

// attaching brings the session to a native session with a snapshot in force. It is the one way
// into any: first start, resume, replacement, reset, set, switch and fork. It does no I/O, and
// until its outcome is committed the session's settings and native id stay as they were.
type attaching struct {
	agent    string
	stored   *state.Agent
	snapshot settings.Snapshot
	// from is the first field to send, or "" for all.
	from string
	path path
	goal mail.Goal
	// restart says that the live process must not be used.
	restart bool
	// irreplaceable says that no other native session than the stored one will do.
	irreplaceable bool
	// stale are the native ids that a new session must not have.
	stale []string
	// instructions are the standing ones, as they were when this was planned.
	instructions string

	// These are stored with the outcome. The reason is set if it is a transfer.
	reset    bool
	switched *messages.AgentSwitched
	changes  []proto.Message
	reason   messages.TransferReason
	detail   string
	opened   *messages.ExecutionReady
	notices  []*messages.Event
	guard    guard

	limit   time.Duration
	step    step
	process process
	restore *settings.Restore
	tries   mail.Situation
	failure *messages.Failure
}

// step is what an attaching waits for.
type step int

const (
	launching  step = iota // the process
	opening                // the native session
	reporting              // the supervisor's verdict on a failure
	pausing                // the time to try a load again
	cataloging             // the agent's word on what it offers
	restoring              // its answer to a setting
	done                   // the commit of the outcome
)

// Besides the provider's messages, these are the inputs.
type (
	begin    struct{ limit time.Duration }
	timedOut struct{}
	judged   struct {
		*mail.Verdict
		agentExited bool
	}
)

// Besides report, tellAgent and endAgent, these are the effects.
type (
	startExecution struct{}
	launch         struct{}
	progress       struct{ status messages.ExecutionStatus }
	// setTimer has timedOut come after a while, or with zero not at all.
	setTimer struct{ after time.Duration }
	ready    struct{}
	giveUp   struct {
		cause   *messages.Failure
		verdict *mail.Verdict
	}
)

// Step takes one input, and returns what is to be done.
func (a *attaching) Step(input any) effects {
	switch in := input.(type) {
	case begin:
		if a.limit = in.limit; a.path == inPlace {
			return a.restoreInPlace()
		}
		return append(effects{startExecution{}}, a.connect()...)
	case *mail.Launching:
		if in.Waiting {
			// The clock starts only once there is room: a wait for others is not this agent's fault.
			return effects{progress{messages.ExecutionStatus_EXECUTION_STATUS_WAITING}}
		}
		return effects{setTimer{a.limit}, progress{messages.ExecutionStatus_EXECUTION_STATUS_STARTING}}
	case *mail.Launched:
		return effects{a.open()}
	case *mail.Opened:
		if in.Failure != nil {
			return a.fail(in.Failure)
		}
		if failure := a.check(in); failure != nil {
			return a.fail(failure)
		}
		return a.beginRestore()
	case *mail.Updates:
		return a.hear(in)
	case *mail.Applied:
		return a.applied(in)
	case *mail.Exited:
		if a.step == pausing {
			a.process = process{}
			return effects{endAgent{}}
		}
		return a.fail(in.Cause)
	case timedOut:
		return a.timedOut()
	case judged:
		return a.obey(in)
	}
	panic(fmt.Sprintf("%T is no input of an attaching", input))
}

// connect opens the native session in the live process if it may, and otherwise in a new one.
func (a *attaching) connect() effects {
	if a.process.agent == a.agent && !a.restart {
		return effects{setTimer{a.limit}, a.open()}
	}
	a.step, a.restart, a.process = launching, false, process{agent: a.agent}
	return effects{setTimer{}, endAgent{}, launch{}}
}

func (a *attaching) open() effect {
	a.step, a.notices, a.tries.UsedProcess = opening, nil, a.process.used
	native := a.stored.GetNative()
	switch {
	case a.path != resume:
		return tellAgent{&mail.Open{Instructions: a.instructions}}
	case native.HoldsAsSystemPrompt(a.instructions):
		// Some agents forget a system prompt with their process.
		return tellAgent{&mail.Open{NativeID: native.GetId(), Instructions: a.instructions}}
	}
	// Others keep their first one whatever a load says, so a change goes in a prompt.
	return tellAgent{&mail.Open{NativeID: native.GetId()}}
}

// check says why a native session that was opened is not the one wanted, or returns nil.
func (a *attaching) check(in *mail.Opened) *messages.Failure {
	a.opened = &messages.ExecutionReady{NativeId: in.NativeID, Resumed: a.path == resume, Reporting: in.Reporting, SameProcess: a.process.used}
	if in.Instructed {
		a.opened.Instructed, a.opened.InstructionsSum = true, state.InstructionsSum(a.instructions)
	}
	a.process.used, a.process.catalog = true, in.Catalog
	switch native := a.stored.GetNative(); {
	case a.path == fresh && in.NativeID != "" && slices.Contains(a.stale, in.NativeID):
		return fault.New(fault.SessionReused, "asked for a new native session, %s handed back the same session (%s); nothing was changed", a.agent, in.NativeID)
	case a.path == fresh || in.Replay == nil:
	case in.Replay.Empty && native.GetAccepted():
		a.stale = append(a.stale, in.NativeID)
		return fault.New(fault.ResumeFailed, "%s loaded the native session with no history", a.agent)
	case in.Replay.Empty:
		// It was prompted, and finished no turn. An agent may not save such a one.
		a.opened.TurnsMissing = 1
	default:
		a.opened.TurnsMissing = uint32(native.Missing(in.Replay.UserMessages))
	}
	return nil
}

// hear keeps the defaults that an agent announces meanwhile from the log, and from subscribers.
func (a *attaching) hear(in *mail.Updates) effects {
	if a.step < cataloging {
		return nil
	}
	if a.path != inPlace {
		a.notices = append(a.notices, slices.DeleteFunc(in.Events, func(e *messages.Event) bool { return !event.IsNotice(e) })...)
		a.notices = a.notices[max(0, len(a.notices)-keptNotices):]
	}
	if a.process.catalog = cmp.Or(in.Catalog, a.process.catalog); a.step == cataloging && in.Catalog != nil {
		return a.cataloged()
	}
	return nil
}

func (a *attaching) timedOut() effects {
	switch a.step {
	case pausing:
		return a.connect()
	case cataloging:
		return a.cataloged()
	default:
		return a.fail(fault.New(fault.TimedOut, "%s was not ready within %v; check that it starts and answers when run by itself", a.agent, a.limit))
	}
}

// fail reports a failure. What comes of it is the supervisor's to say.
func (a *attaching) fail(cause *messages.Failure) effects {
	switch {
	case a.step != opening:
		// Once it is done, a run may be writing its outcome, so that it is too late for a verdict to replace the native session.
		a.tries.Stage, a.tries.Loaded = mail.Restoring, a.path == resume && a.step != launching && a.step != done
	case a.path == resume:
		a.tries.Stage = mail.Loading
		if a.tries.Tries++; cause.GetCode() == fault.AgentError && !cause.GetServiceFault() {
			a.tries.Unclassified++
		}
	default:
		a.tries.Stage, a.tries.Reset = mail.Creating, a.reset
	}
	a.step, a.failure = reporting, cause
	a.tries.Suspect.Agent, a.tries.Suspect.Record = a.agent, a.stored
	return effects{report{cause, a.tries}}
}

func (a *attaching) obey(verdict judged) effects {
	a.restart = verdict.EndAgent || verdict.agentExited
	switch {
	case verdict.Action == mail.Fail, verdict.Action == mail.Replace && a.irreplaceable:
		return effects{giveUp{a.failure, verdict.Verdict}}
	case verdict.Action == mail.Replace && a.failure.GetCode() == fault.ContextExhausted:
		a.replace(transferFull, a.failure.GetMessage())
	case verdict.Action == mail.Replace:
		a.replace(transferLost, a.failure.GetMessage())
	case a.path == resume:
		a.step = pausing
		pause := setTimer{loadPause << (a.tries.Tries - 1)}
		if a.restart {
			return effects{setTimer{}, endAgent{}, pause}
		}
		return effects{pause}
	}
	return a.connect()
}
