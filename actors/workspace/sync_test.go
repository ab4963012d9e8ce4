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

func TestARewindReadBeforeItsTurnWasClosedStopsAtThatCheckpoint(t *testing.T) {
	for end, files := range map[string]*state.Files{
		"closed": {Last: "closed"},
		"now":    {Last: "before", Missed: true},
	} {
		now, disk := state.New(), &planner{}
		now.Files = files

		require.NoError(t, checkpoint(t.Context(), disk, &mail.Sync{State: now, Undo: []mail.Turn{{Before: "before"}}}, &mail.Synced{}))

		require.Equal(t, []mail.Turn{{Before: "before", After: end}}, disk.turns)
	}
}
