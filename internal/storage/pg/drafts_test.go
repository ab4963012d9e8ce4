//go:build e2e && unix

package pg

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

// drafted is a batch of a draft that is named as its session, and not the last.
func drafted(id string, seq uint64) store.Batch {
	b := batch(id, seq)
	b.Draft, b.Info, b.Events[0].GetUserMessage().Key = id, nil, "key"
	return b
}

func TestADraftIsFreedWhenItsWriterHasGoneOrHasForgottenIt(t *testing.T) {
	db, ctx := joined(t, "lives", "dies"), t.Context()
	for id, node := range map[string]string{"kept": "lives", "discarded": "lives", "forgotten": "lives", "orphaned": "dies"} {
		require.NoError(t, put(ctx, db.On(node), drafted(id, 1)))
		require.NoError(t, put(ctx, db.On(node), drafted(id, 2)))
	}
	lapse(t, db, "dies")
	require.ErrorIs(t, put(ctx, db.On("dies"), drafted("orphaned", 3)), store.ErrFenced)
	execute(t, db, `UPDATE drafts SET expires = clock_timestamp() WHERE id = 'forgotten'`)

	require.NoError(t, db.Discard(ctx, "discarded"))

	require.Equal(t, "kept 2 1", scalar[string](ctx, t, db,
		`SELECT concat_ws(' ', string_agg(id, ' '), (SELECT count(*) FROM events), (SELECT count(*) FROM prompt_keys)) FROM drafts`))
	last := func(id string) store.Batch {
		b := batch(id, 3)
		b.Draft = id
		return b
	}
	require.ErrorIs(t, put(ctx, db.On("lives"), last("forgotten")), store.ErrSequence, "it must not become a session without its start")
	require.NoError(t, put(ctx, db.On("lives"), last("kept")))
	require.Equal(t, "lives", owner(t, db, "kept"))
	require.Zero(t, scalar[int](ctx, t, db, `SELECT count(*) FROM drafts`))
}

func TestAReadOfCompressedRowsFetchesOnlyThoseThatItNeeds(t *testing.T) {
	db, ctx := joined(t), t.Context()
	for seq := range uint64(20) {
		b := batch("a", seq+1)
		b.Events[0].GetUserMessage().Text = strings.Repeat("x", 10_000)
		require.NoError(t, put(ctx, db, b))
	}
	require.Less(t, scalar[int](ctx, t, db, `SELECT sum(length(data))::int FROM events`), 2000)

	for _, query := range []string{walkForward, walkBackward} {
		fetched, err := collect(ctx, db.pool, func(pgx.CollectableRow) (bool, error) { return true, nil }, query, "a", 1, 20, 25_000)
		require.NoError(t, err)
		require.Len(t, fetched, 4)
	}
}
