package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/messages"
)

// Admit asks for room for an agent. The answer is Admitted or Refused, perhaps after Waiting.
type Admit struct {
	Private
	Session, Agent  string
	Labels          map[string]string
	Owner, Provider *actor.PID
}

// Admitted lets a provider start its agent.
type Admitted struct{ Private }

// Waiting says that there is no room yet.
type Waiting struct{ Private }

// Refused says that there will be none.
type Refused struct {
	Private
	Cause *messages.Failure
}

// Settled says that an agent no longer counts as starting.
type Settled struct {
	Private
	Session  string
	Provider *actor.PID
}

// Released says that a provider's agent is gone, or that it no longer wants one.
type Released struct {
	Private
	Session  string
	Provider *actor.PID
}

// Evict asks a session to park its agent, to make room for another.
type Evict struct{ Private }

// EvictDeclined says that the session is at work after all.
type EvictDeclined struct {
	Private
	Session string
}

// AwaitAgent asks admission to send the supervisor AgentGone once a session has no agent.
// It goes by way of the writer, which holds it while the session's first commit is with the store.
type AwaitAgent struct {
	Private
	Session string
}

// AgentGone answers AwaitAgent.
type AgentGone struct {
	Private
	Session string
}
