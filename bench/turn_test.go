//go:build linux

package bench

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // for the bare commit

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

func measureTurn(t *testing.T, to *table, scale int) {
	db := &counted{Store: openStore(t, t.TempDir())}
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	s, commit := openWith(t, agentruntime.Config{Store: db}).session(inProcess), bareCommit(t)
	appendOne := storeCommit(t)
	db.commits.Store(0)
	var turns, bare, appends samples
	for range size(1, 20*scale) {
		// Each side runs for a while, as a commit alone would find the caches cold.
		for range size(3, 100) {
			turns.time(func() { require.NoError(t, turn(t.Context(), s, "text", 1)) })
		}
		for range size(3, 50) {
			bare.time(commit)
		}
		for range size(3, 50) {
			appends.time(appendOne)
		}
	}
	ours := fmt.Sprintf("%s, in %.1f commits", millis(turns.median()), float64(db.commits.Load())/float64(len(turns)))
	to.atMost(3.5, ratio(turns.median(), bare.median()), fmt.Sprintf("one turn through the library, of %s in a session", whole(len(turns))),
		ours, "SQLite commits one row "+millis(bare.median()))
	to.atMost(4, ratio(turns.median(), appends.median()), "the same turn", "", "the store commits one event "+millis(appends.median()))
}

// storeCommit appends one event to a store that has no runtime.
func storeCommit(t *testing.T) func() {
	db := openStore(t, t.TempDir())
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	batch := store.Batch{Session: "bare", Info: &messages.SessionInfo{Name: "bare"}, Events: []*messages.Event{scripted("text", 0)}}
	return warmed(func() {
		batch.Events[0].Seq++
		require.NoError(t, db.Append(t.Context(), []store.Batch{batch})[0])
		batch.Info = nil
	})
}

// warmed fills the write-ahead log once. A sync is slower while that grows, which would flatter the runtime.
func warmed(commit func()) func() {
	for range size(1, 1000) {
		commit()
	}
	return commit
}

type counted struct {
	*sqlite.Store
	commits atomic.Int64
}

func (c *counted) Append(ctx context.Context, batches []store.Batch) []error {
	c.commits.Add(1)
	return c.Store.Append(ctx, batches)
}

// bareCommit inserts one small row in a table with no index, as durably as the store does.
func bareCommit(t *testing.T) func() {
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "bare.db")+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	_, err = db.Exec("CREATE TABLE rows (data BLOB)")
	require.NoError(t, err)
	insert, err := db.Prepare("INSERT INTO rows VALUES (?)")
	require.NoError(t, err)
	row := make([]byte, 100)
	return warmed(func() {
		_, err := insert.Exec(row)
		require.NoError(t, err)
	})
}
