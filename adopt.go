package agentruntime

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Conversations lists those in the agent's own record of the folder that belong to no session, the newest first.
// It starts the agent to ask. Of the options, only Agent, Profile, Cwd and Labels count.
func (rt *Runtime) Conversations(ctx context.Context, options SessionOptions) ([]*messages.Conversation, error) {
	planned, err := options.request()
	if err != nil {
		return nil, err
	}
	response, err := ask[*messages.ListConversationsResponse](ctx, rt, &messages.ListConversationsRequest{
		Agent: planned.GetAgent(), Profile: planned.GetProfile(), Cwd: planned.GetCwd(), Labels: planned.GetLabels(),
	})
	return response.GetConversations(), err
}

// Adopt is [Runtime.NewSession] for a conversation that was begun in the agent's own program. The session
// has its history, and goes on in the same native session. If it cannot, no session is left.
// A conversation that belongs to a session already is [ErrConflict].
func (rt *Runtime) Adopt(ctx context.Context, conversationID string, options SessionOptions) (*Session, error) {
	if conversationID == "" {
		return nil, fault.New(fault.Invalid, "the conversation's id is empty; give one that Conversations lists")
	}
	return rt.create(ctx, options, conversationID)
}
