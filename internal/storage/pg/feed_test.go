//go:build e2e && unix

package pg

import (
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// begin starts a transaction that the test may keep open.
func begin(t *testing.T, url string) pgx.Tx {
	t.Helper()
	c, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.PgConn().Conn().Close() })
	tx, err := c.Begin(t.Context())
	require.NoError(t, err)
	_, err = tx.Exec(t.Context(), `SET search_path = agentruntime`)
	require.NoError(t, err)
	return tx
}

// uncommitted appends a batch, as a node does whose commit is slow.
func uncommitted(t *testing.T, url string, b store.Batch) pgx.Tx {
	t.Helper()
	w, err := prepare(b)
	require.NoError(t, err)
	var c columns
	c.add(w)
	tx := begin(t, url)
	_, err = tx.Exec(t.Context(), appendBatches.plain, c.args(nil)...)
	require.NoError(t, err)
	return tx
}

// next returns the sessions of the changes after a cursor, and moves that on.
func next(t *testing.T, s Store, cursor *string) (sessions []string) {
	t.Helper()
	changes, err := s.Changes(t.Context(), *cursor, 100)
	require.NoError(t, err)
	for _, change := range changes {
		sessions, *cursor = append(sessions, change.Session.GetId()), change.Cursor
	}
	return sessions
}

func TestASlowCommitIsNotSkippedAndHoldsUpNoOther(t *testing.T) {
	url := shared.Database(t)
	db := opened(t, url)
	cursor := cursorOf(t, db)
	slow := uncommitted(t, url, batch("slow", 1))

	create(t, db, "quick")
	require.Equal(t, []string{"quick"}, next(t, db, &cursor))

	require.NoError(t, slow.Commit(t.Context()))
	require.Equal(t, []string{"slow"}, next(t, db, &cursor))
}

func TestNoCommitWaitsForAReaderOfTheFeed(t *testing.T) {
	url := shared.Database(t)
	db := opened(t, url)
	cursor := cursorOf(t, db)
	create(t, db, "first")
	reader := begin(t, url)
	_, err := reader.Exec(t.Context(), numberArrivals, keptChanges)
	require.NoError(t, err)

	create(t, db, "second")

	require.NoError(t, reader.Rollback(t.Context()))
	require.Equal(t, []string{"first", "second"}, next(t, db, &cursor))
}

func TestEveryNodeSeesEveryChangeInOneOrder(t *testing.T) {
	const writers, each = 6, 40
	url, ctx := shared.Database(t), t.Context()
	nodes := []*DB{opened(t, url), opened(t, url), opened(t, url)}
	start := cursorOf(t, nodes[0])
	group, ctx := errgroup.WithContext(ctx)
	for w := range writers {
		group.Go(func() (err error) {
			for seq := uint64(1); seq <= each && err == nil; seq++ {
				b := batch(fmt.Sprint(w), seq)
				b.Info.Labels, b.Events[0].Payload = map[string]string{"step": fmt.Sprint(seq)}, &messages.Event_LabelsChanged{}
				// The last node writes nothing, so only its own looking can tell it of a change.
				err = put(ctx, nodes[w%2], b)
			}
			return err
		})
	}
	seen := make([][]store.Change, len(nodes))
	for i, node := range nodes {
		group.Go(func() error {
			for cursor := start; len(seen[i]) < writers*each; cursor = seen[i][len(seen[i])-1].Cursor {
				changes, err := node.Changes(ctx, cursor, 7)
				if seen[i] = append(seen[i], changes...); err != nil {
					return err
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())

	steps := map[string]int{}
	for at, change := range seen[0] {
		id := change.Session.GetId()
		steps[id]++
		for _, changes := range seen {
			require.Equal(t, id, changes[at].Session.GetId())
			require.Equal(t, fmt.Sprint(steps[id]), changes[at].Session.GetLabels()["step"])
		}
	}
	require.Equal(t, seen[0][writers*each-1].Cursor, cursorOf(t, nodes[0]))
}

func TestOnlyTheNewestChangesAreKept(t *testing.T) {
	db, ctx := joined(t), t.Context()
	db.upkeep.kept.Store(3)
	tooOld := cursorOf(t, db)
	create(t, db, "a")
	cursor := cursorOf(t, db)
	create(t, db, "b", "c", "d")

	_, err := db.Changes(ctx, tooOld, 100)
	require.ErrorIs(t, err, store.ErrCursor)
	require.Equal(t, []string{"b", "c", "d"}, next(t, db, &cursor))

	require.NoError(t, errors.Join(db.Append(ctx, []store.Batch{batch("e", 1), batch("f", 1), batch("g", 1), batch("h", 1)})...))
	_, err = db.Changes(ctx, cursor, 100)
	require.ErrorIs(t, err, store.ErrCursor)
	require.Equal(t, 3, scalar[int](ctx, t, db, `SELECT count(*) FROM changes`))
	_, err = db.Changes(ctx, cursorOf(t, joined(t)), 100)
	require.ErrorIs(t, err, store.ErrCursor, "another database's")
}

func TestARenameThatLosesARaceFailsNoOtherSession(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	db := opened(t, url)
	create(t, db, "a", "b", "c")
	rename := func(id string) store.Batch {
		b := batch(id, 2)
		b.Info.Name, b.Events[0].Payload = "wanted", &messages.Event_SessionRenamed{}
		return b
	}

	errs := db.Append(ctx, []store.Batch{rename("a"), rename("b"), batch("c", 2)})

	require.NoError(t, errors.Join(errs[0], errs[2]))
	require.ErrorIs(t, errs[1], store.ErrNameTaken)
	require.NoError(t, put(ctx, db, batch("b", 2)))
}
