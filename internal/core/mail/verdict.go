package mail

// Stage is what was being done when something failed.
type Stage int

// The stages. The first three are a session's, and the others a run's.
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
)

// Situation is what the supervision policy needs to know besides the failure.
type Situation struct {
	Stage Stage
	// Tries counts the failures at this stage so far, and Unclassified those of no known kind.
	Tries        int
	Unclassified int
	// UsedProcess says that the agent's process has had a native session before.
	UsedProcess bool
	Reset       bool
	Accepted    bool
	// CanReplace says that a fresh native session might have room for the message.
	CanReplace  bool
	CanFallBack bool
	// FallingBack says that the agent is a fallback that the session has not yet moved to.
	FallingBack bool
}

// Action is what to do about a failure.
type Action int

// The actions.
const (
	Fail Action = iota
	Retry
	// Replace moves the conversation to a new native session.
	Replace
	// FallBack moves it to the next agent.
	FallBack
)

// Verdict is the supervision policy's answer.
type Verdict struct {
	Action Action
	// EndAgent says that the agent's process must not be used again.
	EndAgent bool
}
