//go:build e2e && unix

package pg

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/store"
)

func alone(t *testing.T, url string) *DB {
	t.Helper()
	db, err := OpenAlone(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	awaitHold(t, db, 1)
	return db
}

func awaitHold(t *testing.T, db *DB, want int64) {
	t.Helper()
	require.Eventually(t, func() bool {
		locks, err := db.pool.exec(t.Context(), `SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
			WHERE locktype = 'advisory' AND granted AND datname = current_database()`)
		return err == nil && locks == want
	}, time.Minute, 5*time.Millisecond)
}

func TestSingleRuntimeKeepsOthersOutThroughARestartOfTheServer(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	url := server.URL("postgres")
	first := alone(t, url)

	server.Crash()
	require.NoError(t, server.Up())

	_, err := OpenAlone(t.Context(), url)
	require.ErrorIs(t, err, ErrLocked)
	node := opened(t, url)
	require.ErrorIs(t, node.Join(t.Context(), "a", "a", long, nil), ErrLocked)
	create(t, first, "s")
	require.NoError(t, first.Close())
	require.Zero(t, scalar[int](t.Context(), t, node, `SELECT count(*) FROM holder`))
	require.NoError(t, node.Join(t.Context(), "a", "a", long, nil))
}

func TestClusterKeepsASingleRuntimeOutWhileALeaseIsLive(t *testing.T) {
	t.Parallel()
	url := shared.Database(t)
	node := opened(t, url)
	require.NoError(t, node.Join(t.Context(), "a", "host:1", long, nil))
	create(t, node.On("a"), "s")

	_, err := OpenAlone(t.Context(), url)
	require.ErrorIs(t, err, ErrLocked)
	require.ErrorContains(t, err, "host:1")

	lapse(t, node, "a")
	_, err = alone(t, url).Claim(t.Context(), "s")
	require.NoError(t, err)
}

func TestRuntimeThatWasReplacedWhileCutOffWritesNothing(t *testing.T) {
	t.Parallel()
	url := shared.Database(t)
	proxy := pgtest.NewProxy(t, shared.Addr)
	old := alone(t, strings.Replace(url, shared.Addr, proxy.Addr, 1))
	create(t, old, "s")

	proxy.Cut()
	proxy.Drop()
	awaitHold(t, opened(t, url), 0)
	next := alone(t, url)
	proxy.Heal()

	requireFenced(t, old, "s")
	require.ErrorIs(t, put(t.Context(), old, batch("new", 1)), store.ErrFenced)
	require.NoError(t, old.Close())
	require.NoError(t, put(t.Context(), next, batch("s", 2)))
}
