//go:build e2e && unix

package pg

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// A connection keeps its plans, and may have made them when the tables were known to be tiny.
func TestNoCallReadsMoreAsTheTablesGrow(t *testing.T) {
	for _, before := range []string{`SELECT`, `ANALYZE sessions, events, labels, nodes, checkpoints, prompt_keys, pins, arrivals, changes, unsearched, searched, texts, words`} {
		db, ctx := opened(t, shared.Database(t)+"&pool_max_conns=1"), t.Context()
		require.NoError(t, db.Join(ctx, "a", "a", long, nil))
		node := db.On("a")
		full := func(id string, seq uint64) store.Batch {
			b := batch(id, seq)
			b.Events[0].GetUserMessage().Key = fmt.Sprint(seq)
			b.Events[0].GetUserMessage().Text = "common " + id
			b.Info.Labels, b.Checkpoint, b.Unfinished = map[string]string{"all": "", "own": id}, []byte("checkpoint"), false
			return b
		}
		rowsRead := func() int {
			execute(t, db, `SELECT pg_stat_force_next_flush()`)
			return scalar[int](ctx, t, db, `SELECT (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes)::int
				+ (SELECT sum(seq_tup_read) FROM pg_stat_user_tables)::int`)
		}
		renamed := full("s", 3)
		renamed.Info.Name, renamed.Events[0].Payload = "other", &messages.Event_SessionRenamed{}
		search := func(query string, labels map[string]string) func() error {
			return func() error {
				return second(node.Search(ctx, &messages.SearchRequest{Query: query, Labels: labels, PageSize: 2}))
			}
		}
		var cursor string
		calls := []func() error{
			func() (err error) { cursor, err = node.Cursor(ctx); return err },
			func() error { return put(ctx, node, full("s", 1)) },
			func() error { return put(ctx, node, full("s", 2)) },
			func() error { return put(ctx, node, full("s", 2)) },
			func() error { return second(node.Read(ctx, "s", store.Range{})) },
			func() error { return second(node.Read(ctx, "s", store.Range{Backward: true})) },
			func() error { return second(node.Keyed(ctx, "s", "2")) },
			func() error { return second(node.Find(ctx, "name of s")) },
			func() error { return second(node.List(ctx, store.Query{Limit: 5})) },
			func() error { return second(node.List(ctx, store.Query{Unfinished: true})) },
			func() error {
				return second(node.List(ctx, store.Query{Labels: map[string]string{"all": ""}, Limit: 5}))
			},
			func() error { return second(node.List(ctx, store.Query{Labels: full("s", 1).Info.GetLabels()})) },
			func() error { return second(node.Changes(ctx, cursor, 100)) },
			func() error {
				return second(node.ListState(ctx, store.Query{}, messages.SessionState_SESSION_STATE_ASKING))
			},
			func() error {
				return second(node.ListState(ctx, store.Query{Labels: map[string]string{"own": "s"}}, messages.SessionState_SESSION_STATE_PARKED))
			},
			search("common", nil), search("common s", nil), search("common", map[string]string{"all": ""}), search("s", map[string]string{"all": ""}),
			search("common", map[string]string{"own": "first"}),
			func() error { return second(node.Pin(ctx, "key", "value")) },
			func() error { return second(node.Commanded(ctx, "s", "key")) },
			func() error { return put(ctx, node, renamed) },
			func() error { return second(db.Heads(ctx, []string{"s"})) },
			func() error { return second(db.Orphans(ctx, 0)) },
			func() error { return second(db.Expire(ctx)) },
			func() error { return db.Release(ctx, "s", "a") },
			func() error { return second(db.Place(ctx, "s", "a")) },
			func() error { return second(node.Claim(ctx, "s")) },
			func() error { return node.Delete(ctx, "s", 4) },
		}
		require.NoError(t, put(ctx, node, full("first", 1)))
		execute(t, db, before)
		for _, call := range calls {
			require.NoError(t, call())
		}

		const sessions = 1500
		var batches []store.Batch
		for i := range sessions {
			batches = append(batches, full(fmt.Sprint(i), 1))
		}
		require.NoError(t, errors.Join(node.Append(ctx, batches)...))
		settle(t, db)

		for i, call := range calls {
			start := rowsRead()
			require.NoError(t, call())
			if read := rowsRead() - start; read > sessions/4 {
				t.Errorf("after %s, call %d read %d rows", before, i, read)
			}
		}
	}
}

func second[T any](_ T, err error) error { return err }
