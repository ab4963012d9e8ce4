package session_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestACatchUpThatFillsTheWindowIsRecordedAsAFullWindow(t *testing.T) {
	k := testkit.New(t)
	s := k.SessionWithHistory()
	s.Prompt("remember #pear").RequireCompleted()
	require.NoError(t, s.Park(k.Context()))
	k.Agent.ForgetTurns(1)
	k.Agent.Next(testkit.Prompt, testkit.Fail(fault.ContextExhausted))

	require.Contains(t, s.Prompt("go on").RequireCompleted(), "#apple #pear")

	moves := s.Stored(&messages.TransferRecorded{})
	require.Len(t, moves, 1)
	require.Equal(t, messages.TransferReason_TRANSFER_REASON_CONTEXT_EXHAUSTED, moves[0].GetTransferRecorded().GetReason())
}
