//go:build e2e && unix

package pg

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/messages"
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

//go:embed testdata/append1.sql
var append1 string

// writer1 appends with the statement of format 1.
type writer1 struct{ view }

func released(s Store) writer1 {
	if db, ok := s.(*DB); ok {
		return writer1{db.view}
	}
	return writer1{s.(view)}
}

func (v writer1) Append(ctx context.Context, batches []store.Batch) []error {
	errs := make([]error, len(batches))
	for i, b := range batches {
		w, err := prepare(b)
		if errs[i] = err; err != nil {
			continue
		}
		var c columns
		c.add(w)
		c.labelsOf.to[0]-- // The last is the state's.
		written, err := collect(ctx, v.pool, pgx.RowTo[[]int64], withWriter+","+append1, c.args(v.writer)[:23]...)
		if err == nil && len(written[0]) == 0 {
			_, err = v.judge(ctx, []pending{{w, &errs[i]}})
		}
		errs[i] = cmp.Or(err, errs[i])
	}
	return errs
}

func formatOf(t *testing.T, db *DB) int {
	t.Helper()
	return scalar[int](t.Context(), t, db, `SELECT version FROM format`)
}

func TestSessionsOfFormat1AreListedByStateAndFound(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	var batches []store.Batch
	// The upgrade reads them in pages of 1,000.
	for i := range 1001 {
		b := batch(fmt.Sprintf("s%04d", i), 1)
		b.Info.Labels = map[string]string{"team": "red"}
		batches = append(batches, b)
	}
	asking := batches[1000]
	asking.Info.Requests = []*messages.PermissionRequested{{Id: 1}}
	old := older(t, url)
	execute(t, old, `SET synchronous_commit = off`)
	require.NoError(t, errors.Join(released(old).Append(ctx, batches)...))

	db := opened(t, url)

	list, err := db.ListState(ctx, store.Query{Labels: asking.Info.GetLabels()}, messages.SessionState_SESSION_STATE_ASKING)
	require.NoError(t, err)
	require.Equal(t, []string{"s1000"}, ids(list))
	list, err = db.ListState(ctx, store.Query{}, messages.SessionState_SESSION_STATE_PARKED)
	require.NoError(t, err)
	require.Len(t, list, 1000)
	require.Equal(t, []string{"s1000"}, found(t, db, "S1000", nil))

	start := cursorOf(t, db)
	asking.Events[0].Seq = 2
	require.NoError(t, put(ctx, db, asking))
	require.Equal(t, start, cursorOf(t, db), "an entry that stays the same is no change")
}

func TestAnUpgradeIsRefusedUntilEveryOlderNodeHasGone(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	secret, err := old.Secret(ctx)
	require.NoError(t, err)
	for _, id := range []string{"a", "b"} {
		require.NoError(t, old.Join(ctx, id, "node-"+id, long, nil))
	}
	create(t, released(old.On("a")), "s")

	_, err = Open(ctx, url)
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorContains(t, err, "hold a lease (node-a, node-b), so it was not upgraded from format 1 to 2; stop them all")
	require.Equal(t, 1, formatOf(t, old))
	require.Equal(t, secret, scalar[string](ctx, t, old, `SELECT secret FROM secret`))
	require.NoError(t, put(ctx, released(old.On("a")), batch("s", 2)))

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
	create(t, released(old), "s")

	require.NoError(t, old.Close())
	require.Equal(t, 2, formatOf(t, alone(t, url)))
}

func TestAnOlderRuntimeThatLostItsLockCannotWriteAfterTheUpgrade(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	// This is what one leaves that was killed or cut off: its row, and no lock.
	execute(t, old, insertHolder, "lost")
	old.writer = new("lost")
	create(t, released(old), "s")

	require.Equal(t, 2, formatOf(t, opened(t, url)))

	require.ErrorIs(t, put(ctx, released(old), batch("s", 2)), store.ErrFenced)
	require.ErrorContains(t, old.hold(ctx), newerFormat)
}

func TestAnOlderNodeThatWasPausedCannotWriteAfterTheUpgrade(t *testing.T) {
	url, ctx := shared.Database(t), t.Context()
	old := older(t, url)
	oldSecret, err := old.Secret(ctx)
	require.NoError(t, err)
	require.NoError(t, old.Join(ctx, "paused", "node-a", long, nil))
	create(t, released(old.On("paused")), "s")
	lapse(t, old, "paused")

	db := opened(t, url)
	require.NoError(t, db.Join(ctx, "new", "node-b", long, nil))

	require.ErrorIs(t, old.Renew(ctx, "paused", long, nil, false), ErrLeaseLost)
	require.ErrorIs(t, put(ctx, released(old.On("paused")), batch("s", 2)), store.ErrFenced)
	require.ErrorIs(t, put(ctx, released(old.On("paused")), batch("other", 1)), store.ErrFenced)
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
