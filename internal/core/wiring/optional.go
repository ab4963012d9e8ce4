package wiring

import (
	"context"
	"errors"
	"fmt"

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

var errNoRecord = fmt.Errorf("the agent keeps no conversations that could be adopted: %w", errors.ErrUnsupported)

func (g granted) ListSessions(ctx context.Context) ([]*messages.Conversation, error) {
	if agent, ok := g.Conn.(driver.Adoptable); ok {
		return agent.ListSessions(ctx)
	}
	return nil, errNoRecord
}

func (g granted) ReadSession(ctx context.Context, nativeID string) ([]*messages.Event, error) {
	if agent, ok := g.Conn.(driver.Adoptable); ok {
		return agent.ReadSession(ctx, nativeID)
	}
	return nil, errNoRecord
}
