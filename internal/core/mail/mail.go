// Package mail holds the messages that the actors of one runtime send each other.
// Actors know each other by these alone. A message is not changed once it is sent,
// but for events on their way to the log, which belong to whoever holds them.
package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/store"
)

// Message is whatever an actor may be sent.
type Message = actor.IgnoreDeadLetterLogging

// Private is embedded in every message. Without it protoactor would log a dead
// letter's content, which may be a prompt.
type Private struct{}

// IgnoreDeadLetterLogging implements [Message].
func (Private) IgnoreDeadLetterLogging() {}

// Append asks the writer to commit a batch.
type Append struct {
	Private
	From  *actor.PID
	Batch store.Batch
	Size  int
}

// Appended is the writer's answer. After an error the batch may still be in the log.
type Appended struct {
	Private
	Err error
}
