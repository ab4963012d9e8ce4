package wiring

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// These pass on the driver's optional interfaces, which embedding a Conn hides.

func (g granted) Instruct(instructions string) bool {
	agent, ok := g.Conn.(driver.Instructable)
	return ok && agent.Instruct(instructions)
}

func (g granted) Reporting() *messages.Reporting {
	if agent, ok := g.Conn.(driver.Reporter); ok {
		return agent.Reporting()
	}
	return nil
}

func (g granted) DeleteSession(ctx context.Context, nativeID string) error {
	if agent, ok := g.Conn.(driver.Deleter); ok {
		return agent.DeleteSession(ctx, nativeID)
	}
	return errors.New("it has no way to delete a session")
}
