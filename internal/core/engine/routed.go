package engine

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

type firstTryKey struct{}

// WithFirstTry is for a node that passes a prompt on. It says that the prompt names its session
// by an id that was just found, and has a key that was just made, so that neither is looked up again.
func WithFirstTry(ctx context.Context, prompt *messages.PromptRequest) context.Context {
	return context.WithValue(ctx, firstTryKey{}, prompt.GetKey())
}

func firstTry(ctx context.Context, request any) bool {
	prompt, ok := request.(*messages.PromptRequest)
	return ok && ctx.Value(firstTryKey{}) == prompt.GetKey()
}
