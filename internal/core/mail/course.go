package mail

import (
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Step asks the session to store what a run does between two attempts, and is answered by Stepped.
type Step struct {
	Private
	// Notes are messages for the agent.
	Notes   []*messages.UserMessage
	Checked *messages.CheckEnded
	// Wait has the agent ended too.
	Wait *messages.RunWaiting
	// Attempt, unless it is zero, is the one to start.
	Attempt uint32
}

// Stepped gives a run that is between two attempts the session as it is now.
type Stepped struct {
	Private
	State *state.State
}

// Nudge tells a run that one of its children has ended.
type Nudge struct{ Private }

// Delegate gives a task to a new child. Its answer is a [messages.Child].
type Delegate struct {
	// Run and Attempt are those whose agent asks.
	Run     uint64
	Attempt uint32
	Started *messages.ChildStarted
}

// CancelChild has a child stopped. Its answer is a [messages.Child].
type CancelChild struct{ IDOrName string }

// Delegating takes a Delegate from the session to its run, which sends it back.
type Delegating struct {
	Private
	Call   *Call
	InTurn bool
}
