//go:build e2e && unix

package pg

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/store"
)

const newerFormat = "the database has a newer format: it is format 2, and this version reads up to 1"

// older opens a database as a version of format 1 does.
func older(t *testing.T, url string) *DB {
	t.Helper()
	db, err := open(t.Context(), url, migrations()[:1])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

func formatOf(t *testing.T, db *DB) int {
	t.Helper()
	return scalar[int](t.Context(), t, db, `SELECT version FROM format`)
}

func TestAnUpgradeIsRefusedUntilEveryOlderNodeHasGone(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	secret, err := old.Secret(ctx)
	require.NoError(t, err)
	for _, id := range []string{"a", "b"} {
		require.NoError(t, old.Join(ctx, id, "node-"+id, long, nil))
	}
	create(t, old.On("a"), "s")

	_, err = Open(ctx, url)
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorContains(t, err, "hold a lease (node-a, node-b), so it was not upgraded from format 1 to 2; stop them all")
	require.Equal(t, 1, formatOf(t, old))
	require.Equal(t, secret, scalar[string](ctx, t, old, `SELECT secret FROM secret`))
	require.NoError(t, put(ctx, old.On("a"), batch("s", 2)))

	require.NoError(t, old.Leave(ctx, "a"))
	lapse(t, old, "b")
	db := alone(t, url)
	require.Equal(t, 2, formatOf(t, db))
	events, err := db.Read(ctx, "s", store.Range{})
	require.NoError(t, err)
	require.Len(t, events, 2)
}

func TestAnUpgradeIsRefusedWhileAnOlderRuntimeLives(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	require.NoError(t, old.hold(ctx))

	_, err := OpenAlone(ctx, url)
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorContains(t, err, "not upgraded from format 1 to 2; stop that runtime")
	create(t, old, "s")

	require.NoError(t, old.Close())
	require.Equal(t, 2, formatOf(t, alone(t, url)))
}

func TestAnOlderRuntimeThatLostItsLockCannotWriteAfterTheUpgrade(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	// This is what one leaves that was killed or cut off: its row, and no lock.
	execute(t, old, insertHolder, "lost")
	old.writer = new("lost")
	create(t, old, "s")

	require.Equal(t, 2, formatOf(t, opened(t, url)))

	require.ErrorIs(t, put(ctx, old, batch("s", 2)), store.ErrFenced)
	require.ErrorContains(t, old.hold(ctx), newerFormat)
}

func TestAnOlderNodeThatWasPausedCannotWriteAfterTheUpgrade(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	oldSecret, err := old.Secret(ctx)
	require.NoError(t, err)
	require.NoError(t, old.Join(ctx, "paused", "node-a", long, nil))
	create(t, old.On("paused"), "s")
	lapse(t, old, "paused")

	db := opened(t, url)
	require.NoError(t, db.Join(ctx, "new", "node-b", long, nil))

	require.ErrorIs(t, old.Renew(ctx, "paused", long, nil, false), ErrLeaseLost)
	require.ErrorIs(t, put(ctx, old.On("paused"), batch("s", 2)), store.ErrFenced)
	require.ErrorIs(t, put(ctx, old.On("paused"), batch("other", 1)), store.ErrFenced)
	require.ErrorContains(t, old.Join(ctx, "again", "node-a", long, nil), newerFormat)
	_, err = old.Place(ctx, "s", "new")
	require.ErrorContains(t, err, newerFormat)
	secret, err := db.Secret(ctx)
	require.NoError(t, err)
	require.NotEqual(t, oldSecret, secret)
	_, err = open(ctx, url, migrations()[:1])
	require.ErrorIs(t, err, ErrNewerFormat)

	// The released version's connections name no format at all.
	require.ErrorContains(t, pgtest.Exec(url, `INSERT INTO agentruntime.holder (id) VALUES ('released')`), newerFormat)
	placed, err := db.Place(ctx, "s", "new")
	require.NoError(t, err)
	require.Equal(t, "new", placed)
}

func TestAnOlderNodeThatRacesAnUpgradeNeverHasALeaseAfterIt(t *testing.T) {
	for range 8 {
		url, ctx := shared.Database(t), t.Context()
		old := older(t, url)
		upgraded := make(chan struct{})
		var group errgroup.Group
		var upgradeErr error
		group.Go(func() error {
			defer close(upgraded)
			db, err := Open(ctx, url)
			if upgradeErr = err; err != nil {
				return nil
			}
			return db.Close()
		})
		// The node comes and goes, so that the upgrade meets it at any point.
		for n, done := 0, false; !done; n++ {
			select {
			case <-upgraded:
				done = true
			default:
			}
			id := fmt.Sprint(n)
			if err := old.Join(ctx, id, "node", long, nil); err != nil {
				require.ErrorContains(t, err, newerFormat)
				break
			}
			require.Equal(t, 1, formatOf(t, old), "an older node has a lease")
			require.NoError(t, old.Leave(ctx, id))
		}
		require.NoError(t, group.Wait())
		if upgradeErr != nil {
			require.ErrorIs(t, upgradeErr, ErrLocked)
		}
		require.NoError(t, old.Close())
	}
}
