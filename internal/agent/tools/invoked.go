package tools

import (
	"context"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/messages"
)

// revealIfInvoked lets the model read a hidden skill that the user has invoked since the last reset.
// It asks the log, so the answer is the same after a restart, a fork or a switch.
func (s *Server) revealIfInvoked(ctx context.Context, session string, found *skills.Found, name string) error {
	log, resetSeq, err := s.backend.Transcript(ctx, session)
	if err != nil {
		return err
	}
	for reader := transcript.NewReader(log, transcript.After(resetSeq)); found.Hidden(name); {
		if more, err := reader.More(ctx); !more || err != nil {
			return err
		}
		item, err := reader.Next(ctx)
		if err != nil {
			return err
		}
		if item.GetKind() == messages.HistoryKind_HISTORY_KIND_USER {
			found.Reveal(item.GetText())
		}
	}
	return nil
}
