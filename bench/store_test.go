//go:build linux

package bench

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func measureStore(t *testing.T, to *table) {
	to.head = []string{"sessions in a commit × tool calls of each", "time", "events"}
	for _, c := range []struct{ sessions, events int }{{1, 1000}, {size(2, 1000), 1}, {size(2, 1000), 50}} {
		db := openStore(t, t.TempDir())
		group := make([]store.Batch, c.sessions)
		var commits samples
		for round := range size(2, 21) {
			for i := range group {
				group[i] = store.Batch{Session: fmt.Sprint(i), Events: make([]*messages.Event, c.events)}
				if round == 0 {
					group[i].Info = &messages.SessionInfo{Name: group[i].Session}
				}
				for n := range c.events {
					group[i].Events[n] = scripted("tools", n)
					group[i].Events[n].Seq = uint64(round*c.events + n + 1)
				}
			}
			commits.time(func() { require.NoError(t, errors.Join(db.Append(t.Context(), group)...)) })
		}
		require.NoError(t, db.Close())
		to.add(whole(c.sessions)+" × "+whole(c.events), millis(commits.median()), perSecond(commits.rate(c.sessions*c.events)))
	}
}
