package state_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func (l ledger) native() *state.Native { return l.State().Current().GetNative() }

// tell logs a turn whose prompt carries the instructions.
func (l ledger) tell(instructions string, accepted bool) {
	l.Ask("go")
	prompt := l.Events[len(l.Events)-1].GetPromptSent()
	prompt.Instructions, prompt.InstructionsSum = true, state.InstructionsSum(instructions)
	if accepted {
		l.Accept()
	}
	l.end(&messages.AttemptEnded{})
}

func TestANativeSessionHoldsOnlyTheInstructionsOfATurnThatItKept(t *testing.T) {
	l := newLedger(nil)
	require.True(t, l.native().Holds(""))
	l.tell("rule", false)
	require.False(t, l.native().Holds("rule") || l.native().Holds(""), "it may have seen them, or not")

	l.play("$")
	l.tell("rule", true)
	l.play("$")
	l.open(&messages.ExecutionReady{Resumed: true, TurnsMissing: 1})
	require.True(t, l.native().Holds("rule"), "only a later turn was lost")
	require.False(t, l.native().HoldsAsSystemPrompt("rule"))
	l.open(&messages.ExecutionReady{Resumed: true, TurnsMissing: 1})
	require.False(t, l.native().Holds("rule"))
}

func TestASystemPromptHoldsWhileEachLoadTakesIt(t *testing.T) {
	l := newLedger(nil)
	l.open(&messages.ExecutionReady{Instructed: true, InstructionsSum: state.InstructionsSum("rule")})
	l.play("$")
	l.open(&messages.ExecutionReady{Resumed: true, Instructed: true, InstructionsSum: state.InstructionsSum("rule")})
	require.True(t, l.native().HoldsAsSystemPrompt("rule"))
	require.False(t, l.native().Holds("another"))
	l.play("load")
	require.False(t, l.native().Holds("rule"))
}
