//go:build e2e && unix

package pg

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/store"
)

func TestCommitSurvivesACrashAndNoCallSeesTheStaleConnections(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t, "synchronous_commit=off", "wal_writer_delay=10s")
	db, ctx := opened(t, server.URL("postgres")), t.Context()
	require.NoError(t, db.Join(ctx, "a", "a", long, nil))
	create(t, db.On("a"), "s")

	server.Crash()
	require.NoError(t, server.Up())

	require.NoError(t, put(ctx, db.On("a"), batch("s", 2)))
	require.NoError(t, db.Renew(ctx, "a", long, nil, false))
}

func TestCallsEndWithTheirContextsWhileTheServerIsFrozen(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	db := opened(t, server.URL("postgres"))
	closing := alone(t, server.Database(t))
	require.NoError(t, db.Join(t.Context(), "a", "a", long, nil))
	create(t, db, "s")

	require.NoError(t, server.Freeze())

	for range defaultConns {
		for _, call := range []func(context.Context) error{
			func(ctx context.Context) error { return put(ctx, db, batch("s", 2)) },
			func(ctx context.Context) error { return db.Renew(ctx, "a", long, nil, false) },
		} {
			ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
			require.ErrorIs(t, call(ctx), context.DeadlineExceeded)
			cancel()
		}
	}
	var waiting errgroup.Group
	waiting.Go(func() error { return closing.Delete(t.Context(), "s", 1) })
	require.NoError(t, closing.Close())
	require.ErrorIs(t, waiting.Wait(), errClosed)

	server.Thaw()
	require.Eventually(t, func() bool {
		return put(t.Context(), db, batch("s", 2)) == nil && db.Renew(t.Context(), "a", long, nil, false) == nil
	}, time.Minute, 5*time.Millisecond)
}

func TestClientThatStopsListeningHoldsNoLockAndMayRepeatItsAppend(t *testing.T) {
	t.Parallel()
	url, ctx := shared.Database(t), t.Context()
	proxy := pgtest.NewProxy(t, shared.Addr)
	deaf, other := opened(t, strings.Replace(url, shared.Addr, proxy.Addr, 1)), opened(t, url)
	create(t, deaf, "s")

	proxy.CutReplies()
	var waiting errgroup.Group
	waiting.Go(func() error { return put(ctx, deaf, batch("s", 2)) })
	require.Eventually(t, func() bool {
		heads, err := other.Heads(ctx, []string{"s"})
		return err == nil && heads["s"].LastSeq == 2
	}, time.Minute, 5*time.Millisecond)
	execute(t, other, `SELECT FROM sessions FOR UPDATE NOWAIT`)
	proxy.Drop()
	proxy.Heal()

	require.NoError(t, waiting.Wait())
	events, err := other.Read(ctx, "s", store.Range{})
	require.NoError(t, err)
	require.Len(t, events, 2)
}
