package verb

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

func TestEveryCallOfTheServiceHasARow(t *testing.T) {
	methods := Methods()
	for i := range methods.Len() {
		require.Contains(t, table, methods.Get(i).Name(), "add the call to the table")
	}
	require.Len(t, table, methods.Len())
}

func TestOnlyAStopOfOneNamedRunIsRepeated(t *testing.T) {
	require.True(t, Of(&messages.StopRequest{Run: 7}).Repeat)
	require.False(t, Of(&messages.StopRequest{}).Repeat)
	require.False(t, Of(&messages.StopRequest{Run: 7, All: true}).Repeat)
}
