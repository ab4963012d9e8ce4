package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Goal is what an attempt needs beyond the session's own native session. The zero value needs nothing.
type Goal struct {
	// Fallback is the agent to move to.
	Fallback *Target
	// Exhausted asks for a replacement, since the native session has no room.
	Exhausted bool
	// Reset asks for a fresh context, since the message is a command that clears it.
	Reset bool
	// Detail is the error that led to either.
	Detail string
}

// Attach asks the session for a native session with the settings in force.
type Attach struct {
	Private
	Attempt uint32
	Goal    Goal
}

// Attached answers Attach.
type Attached struct {
	Private
	Attempt  uint32
	Provider *actor.PID
	// Move holds the events of a move to another native session, if there is one. They are
	// not in the log, and get there only in the run's Deliver.
	Move []*messages.Event
	// State is the session as it would be after them.
	State *state.State
	// Resets are the agent's own commands that clear the conversation.
	Resets []string
}

// Detached says that an attempt has no agent: Attach failed, or the agent died before it was prompted.
type Detached struct {
	Private
	Attempt uint32
	Cause   *messages.Failure
}

// Deliver is the one write that comes before a prompt: the move, the handoff and PromptSent.
type Deliver struct {
	Private
	Attempt uint32
	Events  []*messages.Event
}

// Direct is a first attempt that needs no Attach and no Deliver: its events are committed with the run's start.
type Direct struct {
	Attached *Attached
	Content  []*messages.Content
	Events   []*messages.Event
}

// Delivered says that a Deliver is committed.
type Delivered struct {
	Private
	Attempt uint32
}

// Withdraw asks the session to answer its open permission requests and questions as cancelled.
type Withdraw struct{ Private }

// Permitted tells a run that its agent no longer waits for an answer, so silence counts from now.
type Permitted struct{ Private }

// AttemptOver ends an attempt, and either ends the run or starts the next attempt.
type AttemptOver struct {
	Private
	Attempt uint32
	// Accepted says that PromptAccepted is still to be written.
	Accepted bool
	// Ended is nil if the run ends between two attempts.
	Ended *messages.AttemptEnded
	// Notice, if it is set, is stored before the end.
	Notice *messages.OtherUpdate
	// Failure, if it is set, is the agent's. The session reports it to the supervisor first.
	Failure *messages.Failure
	Stage   Stage
	// Run is nil if the run goes on. With Pause it does so with no attempt, and this is answered by Stepped.
	Run   *messages.RunEnded
	Pause bool
	// Checked is the check that ends the run.
	Checked *messages.CheckEnded
}

// Stop asks a run to end as interrupted.
type Stop struct {
	Private
	Cause *messages.Failure
}

// Steer goes from the session to the run. A run that has not ended sends it back to be
// committed, and gets it again with its sequence number.
type Steer struct {
	Private
	Call    *Call
	Message *messages.UserMessage
	Seq     uint64
}
