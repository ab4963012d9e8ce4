package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Stage is what was being done when something failed.
type Stage int

// The stages. Those before Preparing are an attaching's.
const (
	// Restoring is starting an agent or putting settings in force.
	Restoring Stage = iota
	// Loading is opening an earlier native session.
	Loading
	// Creating is opening a new one.
	Creating
	// Preparing is all that an attempt does before it has a prompt to send.
	Preparing
	// Sending is the moment before the prompt reaches the agent.
	Sending
	// Prompting is the turn.
	Prompting
	// Stopping is the wait for a cancelled turn to end.
	Stopping
	// Resting is the time outside any turn.
	Resting
)

// Situation is what the supervisor needs to know besides the failure.
type Situation struct {
	Stage Stage
	// Tries counts the failed loads so far, and Unclassified those of no known kind.
	Tries        int
	Unclassified int
	// UsedProcess says that the agent's process has had a native session before.
	UsedProcess bool
	Reset       bool
	// Loaded says that the native session was loaded for this restore.
	Loaded bool
	// Suspect is the agent whose stored native session may be to blame, if there is one.
	Suspect Suspect
}

// Suspect is an agent's record, as the run numbered Run finds it. Outside a run that is zero.
type Suspect struct {
	Agent  string
	Record *state.Agent
	Run    uint64
}

// Failed reports a failure to the supervisor, which answers with a [Verdict].
type Failed struct {
	Private
	From      *actor.PID
	Cause     *messages.Failure
	Situation Situation
}

// Action is what to do about a failure to open a native session.
type Action int

// The actions.
const (
	Fail Action = iota
	Retry
	// Replace moves the conversation to a new native session.
	Replace
)

// Verdict answers Failed.
type Verdict struct {
	Private
	Action Action
	// EndAgent says that the agent's process must not be used again, and Kill that it gets no time to save.
	EndAgent, Kill bool
	// Failed, if it is set, marks the execution failed. The session stores it.
	Failed *messages.ExecutionFailed
	// Recovery, if it is set, is what to try next for a native session that may be stuck. The session
	// stores it, and adds Advice to the error.
	Recovery *messages.RecoveryPlanned
	Advice   string
}
