package engine

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
)

// Skills says where a session's skills are, for its MCP server.
func (e *Engine) Skills(ctx context.Context, session string) (skills.Source, error) {
	info, err := e.Find(ctx, session)
	if err != nil {
		return skills.Source{}, err
	}
	return e.skillsIn(ctx, session, info.GetCwd())
}

func (e *Engine) skillsIn(ctx context.Context, session, cwd string) (skills.Source, error) {
	if cwd == "" {
		return skills.Source{}, fault.New(fault.Store, "the index entry of session %s is damaged; its next prompt mends it", session)
	}
	return e.deps.Host.Skills(ctx, session, cwd)
}

// Transcript returns a session's log and its last reset, for its MCP server.
func (e *Engine) Transcript(ctx context.Context, session string) (transcript.Log, uint64, error) {
	current, err := e.State(ctx, session)
	return e.deps.Log(session), current.GetTranscript().GetResetSeq(), err
}
