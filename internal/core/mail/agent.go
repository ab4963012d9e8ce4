package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/credit"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

// FromAgent tags a message with the provider that it comes from. A session ends every agent
// that it gives up on, so the tag is enough to tell an answer that is no longer wanted.
type FromAgent struct {
	Private
	Provider *actor.PID
}

// Sender returns the provider.
func (m FromAgent) Sender() *actor.PID { return m.Provider }

// Launching says that the agent waits for room, or has got it and is being started.
type Launching struct {
	FromAgent
	Waiting bool
}

// Launched says that the agent can open native sessions.
type Launched struct{ FromAgent }

// Open asks for a native session: a new one, or with an id an earlier one.
type Open struct {
	Private
	NativeID string
	// Instructions are for its system prompt, if the agent takes one.
	Instructions string
}

// Opened answers Open.
type Opened struct {
	FromAgent
	NativeID string
	Replay   *driver.Replay
	// Instructed says that the agent took the instructions.
	Instructed bool
	Reporting  *messages.Reporting
	// Catalog is nil while it is not known.
	Catalog *messages.Catalog
	Failure *messages.Failure
}

// Apply asks for one setting to be changed.
type Apply struct {
	Private
	Setting driver.Setting
}

// Applied answers Apply.
type Applied struct {
	FromAgent
	Catalog *messages.Catalog
	Failure *messages.Failure
}

// Retire lets the agent close the native sessions before its newest, which is now stored.
type Retire struct{ Private }

// Prompt starts a turn, unless the settings are no longer in force. What the agent
// does in it goes to the run.
type Prompt struct {
	Private
	Run      *actor.PID
	Attempt  uint32
	Content  []*messages.Content
	Settings settings.Snapshot
}

// Cancel asks the agent to stop its turn, or the workspace its Sync.
type Cancel struct{ Private }

// TurnEnded answers Prompt.
type TurnEnded struct {
	Private
	Attempt uint32
	Turn    driver.Turn
	Failure *messages.Failure
	// Unsent says that the prompt never reached the agent.
	Unsent bool
}

// TurnRecorded says that the turn's end is in the log. The provider holds back what
// comes after a turn until then, or it would overtake what is passing through the run.
type TurnRecorded struct{ Private }

// Updates is a batch of what an agent reported. Attempt is zero between turns.
type Updates struct {
	FromAgent
	Attempt uint32
	Events  []*messages.Event
	// Catalog is the newest in the batch, if there is one.
	Catalog *messages.Catalog
	Loan    credit.Loan
}

// Ask is a permission request, or else a question. Attempt is zero between turns.
type Ask struct {
	FromAgent
	Attempt  uint32
	Token    uint64
	Request  *messages.PermissionRequested
	Question *messages.QuestionAsked
	Trusted  bool
	// Withdrawn says that the turn is being stopped.
	Withdrawn bool
	Loan      credit.Loan
}

// Retract says that the agent has taken an Ask back.
type Retract struct {
	FromAgent
	Token uint64
}

// Permit answers an Ask: a permission request with an option's id, and a question with Answer.
// With neither, it is cancelled.
type Permit struct {
	Private
	Token    uint64
	OptionID string
	Answer   *messages.QuestionAnswered
}

// End asks for the agent to be ended. Kill gives it no time to save.
type End struct {
	Private
	Kill bool
}

// Exited is a provider's last message.
type Exited struct {
	FromAgent
	// Cause is nil if the agent was asked to end.
	Cause *messages.Failure
}
