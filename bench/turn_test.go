//go:build linux

package bench

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/dustin/go-humanize/english"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	_ "modernc.org/sqlite" // for the bare commit
)

func measureTurn(t *testing.T, to *table, scale int) {
	s, commit := open(t, t.TempDir()).session(inProcess), bareCommit(t)
	var turns, commits samples
	for range size(1, 20*scale) {
		// Each side runs for a while, as a commit alone would find the caches cold.
		for range size(3, 100) {
			turns.time(func() { require.NoError(t, turn(t.Context(), s, "text", 1)) })
		}
		for range size(3, 100) {
			commits.time(commit)
		}
	}
	to.atMost(4, ratio(turns.median(), commits.median()), fmt.Sprintf("one turn through the library, of %s in a session", whole(len(turns))),
		millis(turns.median()), "bare commit "+millis(commits.median()))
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
	return func() {
		_, err := insert.Exec(row)
		require.NoError(t, err)
	}
}

// measureFairness scales the number of sessions that flood.
func measureFairness(t *testing.T, to *table, scale int) {
	h := open(t, t.TempDir())
	quiet, loud := h.session(inProcess), h.sessions(asProcess, scale)
	take := func(into *samples) {
		for range size(3, 250) {
			into.time(func() { require.NoError(t, turn(t.Context(), quiet, "text", 1)) })
		}
	}
	for _, flood := range []struct{ kind, name string }{{"text", "text"}, {"tools", "tool calls"}} {
		var idle, flooded samples
		for range size(1, 4/min(scale, 2)) {
			take(&idle)
			var (
				floods errgroup.Group
				over   atomic.Bool
			)
			for _, s := range loud {
				floods.Go(func() (err error) {
					for first := true; err == nil && (first || !over.Load()); first = false {
						err = turn(t.Context(), s, flood.kind, size(1000, 200_000/scale))
					}
					return err
				})
			}
			take(&flooded)
			over.Store(true)
			require.NoError(t, floods.Wait())
		}
		to.atMost(10, ratio(flooded.percentile(99), idle.percentile(99)),
			fmt.Sprintf("a quiet session's turn beside %s of %s", english.Plural(scale, "flood", ""), flood.name),
			"p99 "+millis(flooded.percentile(99)), "idle p99 "+millis(idle.percentile(99)))
	}
}
