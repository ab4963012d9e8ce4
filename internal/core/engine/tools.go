package engine

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/mail"
)

// Skills says where a session's skills are.
func (e *Engine) Skills(ctx context.Context, session string) (skills.Source, error) {
	return e.skillsOf(ctx, session, mail.Caller{})
}

func (e *Engine) skillsOf(ctx context.Context, session string, caller mail.Caller) (skills.Source, error) {
	view, err := e.inspect(ctx, session)
	if err != nil {
		return skills.Source{}, err
	}
	return e.deps.Host.Skills(ctx, session, view.State.Cwd(), view.Caller.With(caller))
}

// Transcript returns what an agent may see of a session's log, and its last reset, for its MCP server.
func (e *Engine) Transcript(ctx context.Context, session string) (transcript.Log, uint64, error) {
	view, err := e.inspect(ctx, session)
	return e.deps.Log(view.State), view.State.GetTranscript().GetResetSeq(), err
}
