package agentruntime

import (
	"context"
	"time"

	"github.com/agentruntime/agentruntime/messages"
)

// Delete stops the session's runs, ends its agent and removes its log, and its children's. What is left in a
// worktree is first committed to its branch; if that fails, nothing is removed.
func (s *Session) Delete(ctx context.Context) error {
	return s.do(ctx, &messages.DeleteSessionRequest{Session: s.id})
}

// DeleteOptions makes a deletion depend on the session's state, or go further.
type DeleteOptions struct {
	// IfIdle fails with [ErrBusy] if the session is at work.
	IfIdle bool
	// OlderThan fails with [ErrConflict] if the session has had an event within this time.
	OlderThan time.Duration
	// Purge also deletes the agents' own copies of the conversation. The response says where it could not.
	Purge bool

	_ [0]func() // Not comparable, so that it may gain any field.
}

// DeleteWith is [Session.Delete] with more choices, and says what was left behind.
func (s *Session) DeleteWith(ctx context.Context, options DeleteOptions) (*messages.DeleteSessionResponse, error) {
	return ask[*messages.DeleteSessionResponse](ctx, s.rt, &messages.DeleteSessionRequest{
		Session: s.id, IfIdle: options.IfIdle, OlderThan: durationOf(unlessZero(options.OlderThan)), Purge: options.Purge,
	})
}
