package sqlite

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestAnInfoIsInOnePlaceAsItGrowsAndShrinks(t *testing.T) {
	for _, forgetful := range []bool{false, true} {
		dir := t.TempDir()
		old, err := open(t.Context(), dir, migrations()[:1])
		require.NoError(t, err)
		createInFormat1(t, old, batch("a", 1, 1))
		require.NoError(t, old.Close())
		s := mustOpen(t, dir)

		for i, size := range []int{1, 2, 2 * shortInfo, 3 * shortInfo, 3, 2 * recentBytes, 4, 5} {
			if forgetful {
				s.recent.clear()
			}
			informed, plain := batch("a", uint64(2*i+2), uint64(2*i+2)), batch("a", uint64(2*i+3), uint64(2*i+3))
			informed.Info = &messages.SessionInfo{Instructions: strings.Repeat("x", size)}
			mustAppend(t, s, informed)
			mustAppend(t, s, plain)

			list, err := s.List(t.Context(), store.Query{})
			require.NoError(t, err)
			require.Len(t, list[0].GetInstructions(), size)
			long := size > shortInfo
			require.Equal(t, fmt.Sprint(!long, long),
				ask(t, s, `SELECT iif(s.info IS NULL, 'false ', 'true ') || iif(length(e.info), 'true', 'false') FROM sessions s, entries e`))
		}
	}
}
