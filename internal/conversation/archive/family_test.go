package archive

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// hosted is the log of a child that has a child of its own, was renamed, and whose run waits with another queued.
func hosted() []*messages.Event {
	const run = 9
	log := slices.Concat(
		event.List(
			&messages.SessionCreated{
				Id: "old", Name: "first", Agent: "a", Labels: map[string]string{"tenant": "a", "gone": "soon"}, CarryOn: true,
				Delegates: []string{"admin"}, Parent: &messages.Parent{Id: "parent", Depth: 1}, Command: &messages.CommandDone{Key: "k"},
			},
			&messages.ExecutionStarted{Number: 1, Agent: "a"}, &messages.ExecutionReady{NativeId: "n"},
			&messages.SessionRenamed{Name: "second"}, &messages.LabelsChanged{Labels: map[string]string{"tenant": "b", "column": "done"}},
			&messages.InstructionsChanged{Instructions: "be brief"}, &messages.BudgetChanged{Budget: &messages.Budget{Tokens: proto.Uint64(500)}},
			&messages.AgentSwitched{Agent: "a", Profile: "p", Delegates: []string{"admin"}},
		),
		event.In(run, 0, event.List(&messages.UserMessage{Text: "go", Options: &messages.RunOptions{Until: "make"}}, &messages.RunStarted{})),
		event.In(run, 1, event.List(
			&messages.AttemptStarted{}, &messages.PromptSent{Messages: []uint64{run}}, &messages.PromptAccepted{},
			&messages.ChildStarted{Session: &messages.SessionCreated{Id: "child", Name: "child"}, Task: "look"},
			&messages.AttemptEnded{Tokens: &messages.TokenCounts{Input: 100}},
		)),
		event.In(run, 0, event.List(&messages.CheckEnded{Check: "make"}, &messages.RunWaiting{})),
		event.In(run+9, 0, event.List(&messages.UserMessage{Text: "next"})),
	)
	for i, e := range log {
		e.Seq, e.Time = uint64(i+1), timestamppb.New(time.Unix(1, 0))
	}
	return log
}

func TestAnImportHasNoFamilyNoSpendAndNothingToRun(t *testing.T) {
	for end := 3; end <= len(hosted()); end++ {
		require.NoError(t, adopt(t, hosted()[:end]), "%d events", end)
		batch, err := adopted(t, adoption(), hosted()[:end])
		require.NoError(t, err)
		created := state.New().With(batch.Events...).GetCreated()
		require.Empty(t, batch.Info.GetRuns())
		require.Empty(t, batch.Info.GetChildren())
		require.Nil(t, batch.Info.GetParent())
		require.Zero(t, batch.Info.GetSpend().GetTokens().GetInput())
		require.Empty(t, created.GetDelegates())
		require.Nil(t, created.GetCommand())
	}
}

func TestAChildWhoseAgentNeverStartedIsImportedAndSoIsItsImport(t *testing.T) {
	log := hosted()[:2]
	for range 2 {
		batch, err := adopted(t, adoption(), log)
		require.NoError(t, err)
		log = batch.Events
		require.False(t, state.New().With(log...).Unfinished(), "it would be removed as it woke")
	}
}

func TestAnImportThatWasExportedInARewindIsNotWokenAtEveryStart(t *testing.T) {
	source := &state.State{
		Established: true, Created: &messages.SessionCreated{Workspace: &messages.Workspace{Worktree: &messages.Worktree{}}},
		Files: &state.Files{Cwd: "/worktree", RewindTo: "checkpoint"},
	}
	require.True(t, source.Unfinished())

	imported := source.With(event.List(&messages.SessionImported{})...)

	require.True(t, imported.Rewinding())
	require.False(t, imported.Unfinished())
}

func TestAnImportKeepsWhatWasLastSetUnlessItIsToldOtherwise(t *testing.T) {
	batch, err := adopted(t, adoption(), hosted())
	require.NoError(t, err)
	require.Equal(t, []any{"second", map[string]string{"tenant": "b", "column": "done"}, "be brief", uint64(500)},
		[]any{batch.Info.GetName(), batch.Info.GetLabels(), batch.Info.GetInstructions(), batch.Info.GetBudget().GetTokens()})

	a := adoption()
	a.Name, a.Labels = "mine", map[string]string{"tenant": "c"}
	batch, err = adopted(t, a, hosted())
	require.NoError(t, err)
	for _, info := range []*messages.SessionInfo{batch.Info, state.New().With(batch.Events...).Info()} {
		require.Equal(t, "mine", info.GetName())
		require.Equal(t, map[string]string{"tenant": "c", "column": "done"}, info.GetLabels())
	}
}
