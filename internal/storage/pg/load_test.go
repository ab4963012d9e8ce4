//go:build e2e && unix

package pg

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/store"
)

func TestAFailoverTouchesNoStoredSession(t *testing.T) {
	db, ctx := opened(t, shared.Database(t)+"&pool_max_conns=1"), t.Context()
	for _, node := range []string{"dead", "gone", "left", "heir"} {
		require.NoError(t, db.Join(ctx, node, node, long, nil))
	}
	create(t, db.On("dead"), "s")
	execute(t, db, `INSERT INTO sessions (num, id, name, node, epoch, last_seq, update_nanos, unfinished, identity, info)
		SELECT nextval('session_nums'), n.id || i, n.id || i, n.num, 1, 1, 0, false, '', '' FROM nodes n, generate_series(1, 2000) i`)
	execute(t, db, `ANALYZE sessions`)
	touched := func() int {
		execute(t, db, `SELECT pg_stat_force_next_flush()`)
		return scalar[int](ctx, t, db, `SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'sessions')::int
			+ (SELECT seq_tup_read + n_tup_upd FROM pg_stat_user_tables WHERE relname = 'sessions')::int`)
	}
	lapse(t, db, "dead")
	lapse(t, db, "gone")
	before := touched()

	orphans, err := db.Orphans(ctx, 0)
	require.NoError(t, err)
	loads, err := db.Loads(ctx, 10)
	require.NoError(t, err)
	owner, err := db.Place(ctx, "s", "heir")
	require.NoError(t, err)
	require.NoError(t, second(db.Expire(ctx)))
	require.NoError(t, db.Leave(ctx, "left"))

	require.Less(t, touched()-before, 50)
	require.Equal(t, []string{"s"}, ids(orphans))
	require.Equal(t, map[string]Load{"left": {Sessions: 10}, "heir": {Sessions: 10}}, loads)
	require.Equal(t, "heir", owner)
	for _, stored := range []string{"dead1", "gone1", "left1"} {
		owner, err := db.Place(ctx, stored, "heir")
		require.NoError(t, err)
		require.Equal(t, "heir", owner)
	}
}

func TestACommitNeverWaitsBehindReadsForAConnection(t *testing.T) {
	db, ctx := joined(t), t.Context()
	create(t, db, "s")
	var readers sync.WaitGroup
	defer readers.Wait()
	reading, stop := context.WithCancel(ctx)
	defer stop()
	entered := make(chan struct{}, 3*defaultConns)
	for range cap(entered) {
		readers.Go(func() {
			_ = db.pool.doLong(reading, func(ctx context.Context, _ *pgx.Conn) error {
				entered <- struct{}{}
				<-ctx.Done()
				return nil
			})
		})
	}
	for range defaultConns - 1 {
		<-entered
	}

	require.NoError(t, put(ctx, db, batch("s", 2)))

	require.Empty(t, entered, "a read took the connection that was free")
}

func TestAPoolerInTransactionModeIsRefusedByName(t *testing.T) {
	for _, setting := range []string{"server_round_robin = 0", "server_round_robin = 1", "default_pool_size = 1"} {
		url := shared.Bouncer(t, "postgres", "pool_mode = transaction", setting)
		// The second time, the pooler has several processes to choose from.
		for range 2 {
			_, err := Open(t.Context(), url)

			require.ErrorIs(t, err, errPooled, setting)
			require.NoError(t, pgtest.Exec(url, `SELECT 1 / (current_setting('enable_seqscan') = 'on')::int`), "a setting was left behind")
		}
	}
}

func TestAPoolerInSessionModeWorks(t *testing.T) {
	name := "pooled" + strings.ToLower(rand.Text())
	require.NoError(t, pgtest.Exec(shared.URL("postgres"), "CREATE DATABASE "+name+" TEMPLATE template0"))
	db := opened(t, shared.Bouncer(t, name, "pool_mode = session"))

	create(t, db, "s")

	events, err := db.Read(t.Context(), "s", store.Range{})
	require.NoError(t, err)
	require.Len(t, events, 1)
}

func TestBetweenSweepsANodeIndexesOnlyWhatItWrote(t *testing.T) {
	db, ctx := joined(t), t.Context()
	a, b := view{pool: db.pool, upkeep: newUpkeep()}, view{pool: db.pool, upkeep: newUpkeep()}
	create(t, a, "of a")
	create(t, b, "of b")
	wanted := a.upkeep.takeWritten(false)

	require.NoError(t, a.indexAll(ctx, wanted))

	require.False(t, wanted("of b"))
	require.Equal(t, 1, scalar[int](ctx, t, db, `SELECT count(*) FROM texts JOIN sessions ON num = session WHERE id = 'of a'`))
	require.True(t, a.upkeep.takeWritten(true)("of b"))
}
