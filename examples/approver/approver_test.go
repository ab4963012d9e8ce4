package approver_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/examples/approver"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// The agent's turn is a script, and the test reads the events that it must lead to.
func TestOnlyListedCallsAreAllowed(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	k.Agent.Next(testkit.Prompt, testkit.Ask("execute", "go test"), testkit.Ask("execute", "git push"))

	_, err := approver.Ask(k.Context(), s.Session, "ship it", "go test")

	require.NoError(t, err)
	s.Expect(
		&messages.PermissionRequested{ToolCall: &messages.ToolCall{Title: "go test"}},
		&messages.PermissionResolved{Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED},
		&messages.PermissionRequested{ToolCall: &messages.ToolCall{Title: "git push"}},
		&messages.PermissionResolved{Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED},
	)
}

// A hold puts the stop at an exact point of the turn, with no sleep.
func TestStopBeforeTheRequestAllowsNothing(t *testing.T) {
	k := testkit.New(t)
	s := k.NewSession(agentruntime.SessionOptions{})
	turn := k.Agent.Hold(testkit.Prompt, testkit.Say("Testing."), testkit.Pause(), testkit.Ask("execute", "go test"))
	wait := k.Go(func(ctx context.Context) error {
		_, err := approver.Ask(ctx, s.Session, "ship it", "go test")
		return err
	})

	turn.Reached()
	s.Stop()

	require.ErrorIs(t, wait(), agentruntime.ErrStopped)
	s.RequireNo(&messages.PermissionResolved{Outcome: messages.PermissionOutcome_PERMISSION_OUTCOME_ALLOWED})
}
