//go:build e2e && unix

package cluster_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestSubscribersOnAnotherNodeCostTheDatabaseNextToNothing(t *testing.T) {
	const subscribers, turns = 500, 20
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	db := pgtest.New(t, "log_statement=all", "log_parameter_max_length=0", "fsync=off")
	// In this order the front knows of the owner from its start, and need not ask the database the way there.
	open(t, db.URL("postgres"), map[string]agentruntime.Agent{"scripted": {Provider: testkit.NewAgent(t)}})
	front, _ := open(t, db.URL("postgres"), nil)
	s, err := front.NewSession(ctx, agentruntime.SessionOptions{Agent: "scripted", Cwd: t.TempDir()})
	require.NoError(t, err)
	turn := func() {
		run, err := s.Prompt(ctx, agentruntime.Text("hello"))
		require.NoError(t, err)
		_, err = run.Wait(ctx)
		require.NoError(t, err)
	}
	var joined, done sync.WaitGroup
	joined.Add(subscribers)
	for range subscribers {
		done.Go(func() {
			ended, join := 0, sync.OnceFunc(joined.Done)
			defer join()
			for event, err := range s.Follow(ctx, 0) {
				if err != nil {
					t.Error(err)
					return
				}
				if event.GetRunEnded() != nil {
					join()
					ended++
				}
				if ended > turns {
					return
				}
			}
		})
	}
	turn()
	joined.Wait()
	before := len(db.Log())

	var reads []int
	for range turns {
		began := len(db.Log())
		turn()
		reads = append(reads, strings.Count(db.Log()[began:], "WITH RECURSIVE walk"))
	}
	done.Wait()

	log := db.Log()[before:]
	require.GreaterOrEqual(t, strings.Count(log, "INSERT INTO events"), 2*turns, "the log of statements is whole")
	// The search index reads too, and so does a subscriber when a round overtakes a notice.
	require.Less(t, strings.Count(log, "WITH RECURSIVE walk"), subscribers/2, "reads of the log")
	require.Contains(t, reads, 0, "no turn came by notices alone")
	require.Equal(t, 2*turns, strings.Count(log, "UNION ALL SELECT * FROM sessions WHERE name"), "look-ups: one for a prompt, and one for its watch")
	require.Zero(t, strings.Count(log, "SELECT seq FROM prompt_keys"), "look-ups of keys")
}
