package workspace

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
)

// planner is a disk whose files are at the checkpoint "now", and that notes which turns it is to undo.
type planner struct {
	deps.Disk
	turns []mail.Turn
}

func (*planner) Checkpoint(context.Context, *state.State) (string, error) { return "now", nil }

func (*planner) Export(context.Context, *state.State, ...string) ([]byte, error) { return nil, nil }

func (p *planner) Plan(_ context.Context, _ *state.State, turns []mail.Turn, _ string) (*mail.Plan, error) {
	p.turns = turns
	return &mail.Plan{}, nil
}

func TestARewindReadBeforeItsTurnWasClosedGoesByHowItWasClosed(t *testing.T) {
	now, disk := state.New(), &planner{}
	request := &mail.Sync{State: now, Undo: []mail.Turn{{Before: "before"}}}

	now.Files = &state.Files{Last: "before", Missed: true}
	require.ErrorContains(t, checkpoint(t.Context(), disk, request, &mail.Synced{}), "has no checkpoint")
	require.Empty(t, disk.turns)

	now.Files = &state.Files{Last: "a later diff's", Closed: "closed"}
	require.NoError(t, checkpoint(t.Context(), disk, request, &mail.Synced{}))
	require.Equal(t, []mail.Turn{{Before: "before", After: "closed"}}, disk.turns)
}
