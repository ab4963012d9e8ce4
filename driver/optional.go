package driver

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

// Instructable is a [Conn] that can take a session's standing instructions as its system prompt.
// Any other gets them at the front of a native session's first prompt. A later change always comes in a prompt.
type Instructable interface {
	// Instruct is called before each NewSession and LoadSession, with that native session's instructions,
	// or "" for none. It reports whether the agent takes them.
	Instruct(instructions string) bool
}

// Reporter is a [Conn] that says what it reports of its spend. Of any other, a [Turn]'s tokens are
// taken to cover the turn, and the cost in a [messages.Usage] to go on with its native session.
type Reporter interface {
	// Reporting may return nil.
	Reporting() *messages.Reporting
}

// Deleter is a [Conn] that can delete what it has stored of a native session. The agent is started for that alone.
type Deleter interface {
	// DeleteSession returns nil once nothing is left, also if nothing was there. Its error is shown
	// to the user, and should say what is left, and where.
	DeleteSession(ctx context.Context, nativeID string) error
}

// Adoptable is a [Conn] whose agent keeps conversations that were begun without the runtime, so that a session can
// go on in one. The agent is started for these two calls alone. Each may fail with [errors.ErrUnsupported].
type Adoptable interface {
	// ListSessions returns the native sessions in the working folder.
	ListSessions(ctx context.Context) ([]*messages.Conversation, error)
	// ReadSession returns the whole history of one, oldest first. Each event has a payload and nothing else:
	// a user message, or what an [Update] may hold. FAILURE_CODE_RESUME_FAILED says that the working folder has no such session.
	ReadSession(ctx context.Context, nativeID string) ([]*messages.Event, error)
}
