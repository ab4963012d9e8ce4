//go:build e2e && unix

package pg

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/store"
)

func TestNameBelongsToOneLiveLease(t *testing.T) {
	db, ctx := joined(t), t.Context()
	require.NoError(t, db.Join(ctx, "first", "b", long, []byte("old")))
	require.NoError(t, db.Join(ctx, "other", "a", long, nil))
	create(t, db.On("first"), "s")

	require.NoError(t, db.Join(ctx, "first", "b", long, []byte("old")), "a repeat")
	require.ErrorIs(t, db.Join(ctx, "second", "b", long, nil), ErrNameInUse)
	require.NoError(t, db.Renew(ctx, "first", 2*long, []byte("new"), true))

	require.Equal(t, "first", owner(t, db, "s"))
	nodes, err := db.Nodes(ctx)
	require.NoError(t, err)
	require.Len(t, nodes, 2)
	require.Equal(t, "other", nodes[0].ID)
	require.Greater(t, nodes[1].LeaseLeft, long)
	require.WithinDuration(t, time.Now(), nodes[1].Joined, long)
	nodes[1].LeaseLeft, nodes[1].Joined = 0, time.Time{}
	require.Equal(t, Node{ID: "first", Name: "b", Draining: true, Offer: []byte("new")}, nodes[1])

	lapse(t, db, "first")
	require.NoError(t, db.Join(ctx, "second", "b", long, nil))
	require.Empty(t, owner(t, db, "s"), "a name brings no sessions with it")
}

func TestLeaseThatRanOutIsNeverRevivedAndWritesNothing(t *testing.T) {
	db, ctx := joined(t, "a"), t.Context()
	node := db.On("a")
	create(t, node, "s")

	lapse(t, db, "a")

	require.ErrorIs(t, db.Renew(ctx, "a", long, nil, false), ErrLeaseLost)
	requireFenced(t, node, "s")
	require.ErrorIs(t, put(ctx, node, batch("new", 1)), store.ErrFenced)
	nodes, err := db.Nodes(ctx)
	require.NoError(t, err)
	require.Empty(t, nodes)
	info, id, err := db.Locate(ctx, "s")
	require.NoError(t, err)
	require.Empty(t, id+info.GetNode())

	require.NoError(t, db.Join(ctx, "a", "name of a", long, nil))
	requireFenced(t, node, "s")
}

// requireFenced is for a session at epoch 1 with one event.
func requireFenced(t *testing.T, s store.Store, id string) {
	t.Helper()
	require.ErrorIs(t, put(t.Context(), s, batch(id, 2)), store.ErrFenced, "Append")
	_, err := s.Claim(t.Context(), id)
	require.ErrorIs(t, err, store.ErrFenced, "Claim")
	require.ErrorIs(t, s.Delete(t.Context(), id, 1), store.ErrFenced, "Delete")
}

func TestOnlyTheOwnerWritesAndWakesASession(t *testing.T) {
	db, ctx := joined(t, "a", "b", "idle"), t.Context()
	create(t, db.On("a"), "1", "2")
	create(t, db.On("b"), "3")
	create(t, db, "4")
	done := batch("2", 2)
	done.Unfinished = false
	require.NoError(t, put(ctx, db.On("a"), done))

	for _, stranger := range []string{"b", "unknown", ""} {
		requireFenced(t, db.On(stranger), "1")
		requireFenced(t, db.On(stranger), "4")
	}
	own, err := db.On("a").List(ctx, store.Query{Unfinished: true})
	require.NoError(t, err)
	require.Equal(t, []string{"1"}, ids(own))
	all, err := db.On("a").List(ctx, store.Query{})
	require.NoError(t, err)
	require.Equal(t, []string{"1", "2", "3", "4"}, ids(all))
	require.Equal(t, "name of b", all[2].GetNode())
	loads, err := db.Loads(ctx, 0)
	require.NoError(t, err)
	require.Equal(t, map[string]Load{"a": {2, 1}, "b": {1, 1}, "idle": {}}, loads)
	heads, err := db.Heads(ctx, []string{"1", "2", "deleted", "\x00"})
	require.NoError(t, err)
	require.Equal(t, map[string]Head{"1": {1, 1, "name of a"}, "2": {2, 2, "name of a"}}, heads)
	count, err := db.Count(ctx)
	require.NoError(t, err)
	require.Equal(t, 4, count)
}

func TestEveryNewOwnerHasANewEpoch(t *testing.T) {
	db, ctx := joined(t, "stays", "leaves", "lapses"), t.Context()
	create(t, db.On("stays"), "kept", "released")
	create(t, db.On("leaves"), "left")
	create(t, db.On("lapses"), "expired")

	require.NoError(t, db.Release(ctx, "kept", "leaves"), "by another node")
	require.NoError(t, db.Release(ctx, "released", "stays"))
	require.NoError(t, db.Leave(ctx, "leaves"))
	lapse(t, db, "lapses")
	orphans, err := db.Orphans(ctx, 2)
	require.NoError(t, err)
	require.Equal(t, []string{"expired", "left"}, ids(orphans))
	count, err := db.Expire(ctx)
	require.NoError(t, err)
	require.Equal(t, 1, count)

	orphans, err = db.Orphans(ctx, 0)
	require.NoError(t, err)
	require.Equal(t, []string{"expired", "left", "released"}, ids(orphans))
	for _, id := range ids(orphans) {
		for _, former := range []string{"stays", "leaves", "lapses"} {
			require.ErrorIs(t, put(ctx, db.On(former), batch(id, 2)), store.ErrFenced, id)
		}
		require.NoError(t, second(db.Place(ctx, id, "stays")))
		require.ErrorIs(t, put(ctx, db.On("stays"), batch(id, 2)), store.ErrFenced, id)
	}
	require.NoError(t, put(ctx, db.On("stays"), batch("kept", 2)))
}

func TestRacingPlacementsAgreeOnOneLiveOwner(t *testing.T) {
	nodes := []string{"a", "b", "c", "d"}
	db, ctx := joined(t, append(nodes, "old", "dead")...), t.Context()
	create(t, db.On("old"), "s")
	place := func(node string) string {
		got, err := db.Place(ctx, "s", node)
		require.NoError(t, err)
		return got
	}
	require.Equal(t, "old", place("a"))
	lapse(t, db, "old")
	lapse(t, db, "dead")
	require.Empty(t, place("dead"))
	_, err := db.Place(ctx, "unknown", "a")
	require.ErrorIs(t, err, store.ErrNotFound)

	var group errgroup.Group
	answers := make([]string, len(nodes))
	for i, node := range nodes {
		group.Go(func() (err error) {
			answers[i], err = db.Place(ctx, "s", node)
			return err
		})
	}
	require.NoError(t, group.Wait())

	winner := owner(t, db, "s")
	require.Contains(t, nodes, winner)
	require.Equal(t, []string{winner, winner, winner, winner}, answers)
	require.ErrorIs(t, put(ctx, db.On(winner), batch("s", 2)), store.ErrFenced)
}

// The node will hear that it was renewed and keep its agents, so its sessions must stay.
func TestRenewalThatCommitsLateKeepsItsSessions(t *testing.T) {
	db, ctx := joined(t, "slow", "other"), t.Context()
	create(t, db.On("slow"), "s")
	lapse(t, db, "slow")
	conn, err := db.pool.conns.Acquire(ctx)
	require.NoError(t, err)
	defer conn.Release()
	_, err = conn.Exec(ctx, `SET idle_in_transaction_session_timeout = 0; BEGIN; UPDATE nodes SET expires = now() + '1 hour' WHERE id = 'slow'`)
	require.NoError(t, err)

	var group errgroup.Group
	var placed string
	group.Go(func() (err error) {
		placed, err = db.Place(ctx, "s", "other")
		return err
	})
	awaitBlocked(t, db)
	_, err = conn.Exec(ctx, `COMMIT`)
	require.NoError(t, err)

	require.NoError(t, group.Wait())
	require.Equal(t, "slow", placed)
}

func awaitBlocked(t *testing.T, db *DB) {
	t.Helper()
	require.Eventually(t, func() bool {
		waiting, err := db.pool.exec(t.Context(), `SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`)
		return err == nil && waiting > 0
	}, time.Minute, 5*time.Millisecond)
}

func TestRenewalNeedsNoConnectionThatLoadCanTake(t *testing.T) {
	db := joined(t, "a")
	for range defaultConns {
		conn, err := db.pool.conns.Acquire(t.Context())
		require.NoError(t, err)
		defer conn.Release()
	}
	require.NoError(t, db.Renew(t.Context(), "a", long, nil, false))
}

func TestExpiryAmidAppendsNeverDeadlocks(t *testing.T) {
	db, ctx := joined(t), t.Context()
	for round := range 10 {
		node := fmt.Sprint("node ", round)
		require.NoError(t, db.Join(ctx, node, node, long, nil))
		var sessions []string
		for _, i := range rand.New(rand.NewPCG(1, uint64(round))).Perm(200) {
			sessions = append(sessions, fmt.Sprint(node, " session ", i))
		}
		appendAll := func(seq uint64) error {
			var batches []store.Batch
			for _, id := range sessions {
				batches = append(batches, batch(id, seq))
			}
			return errors.Join(db.On(node).Append(ctx, batches)...)
		}
		require.NoError(t, appendAll(1))

		var group errgroup.Group
		var expired atomic.Int64
		group.Go(func() error {
			for seq := uint64(2); ; seq++ {
				if err := appendAll(seq); errors.Is(err, store.ErrFenced) {
					return nil
				} else if err != nil {
					return err
				}
			}
		})
		lapse(t, db, node)
		for range 3 {
			group.Go(func() error {
				count, err := db.Expire(ctx)
				expired.Add(int64(count))
				return err
			})
		}
		require.NoError(t, group.Wait())
		require.EqualValues(t, 1, expired.Load())
	}
	require.NotContains(t, shared.Log(), "deadlock")
}

func scalar[T any](ctx context.Context, t testing.TB, db *DB, query string) T {
	t.Helper()
	values, err := collect(ctx, db.pool, pgx.RowTo[T], query)
	require.NoError(t, err)
	require.Len(t, values, 1)
	return values[0]
}
