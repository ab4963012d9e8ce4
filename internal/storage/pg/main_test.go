//go:build e2e && unix

package pg

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// shared serves the tests that do no harm to a server.
var shared *pgtest.Server

func TestMain(m *testing.M) {
	var err error
	if shared, err = pgtest.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	shared.Close()
	if err := goleak.Find(); code == 0 && err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

const long = time.Hour

func opened(t testing.TB, url string) *DB {
	t.Helper()
	db, err := Open(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// joined opens a new database with these nodes. Each is named "name of" its id.
func joined(t testing.TB, ids ...string) *DB {
	t.Helper()
	db := opened(t, shared.Database(t))
	for _, id := range ids {
		require.NoError(t, db.Join(t.Context(), id, "name of "+id, long, nil))
	}
	return db
}

func execute(t testing.TB, db *DB, query string, args ...any) {
	t.Helper()
	_, err := db.pool.exec(t.Context(), query, args...)
	require.NoError(t, err)
}

// lapse lets a node's lease run out.
func lapse(t testing.TB, db *DB, id string) {
	t.Helper()
	execute(t, db, `UPDATE nodes SET expires = clock_timestamp() WHERE id = $1`, id)
}

// batch has one event, and leaves the session unfinished.
func batch(id string, seq uint64) store.Batch {
	return store.Batch{
		Session: id, Epoch: 1, Unfinished: true, Info: &messages.SessionInfo{Id: id, Name: "name of " + id},
		Events: []*messages.Event{{Seq: seq, Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: id}}}},
	}
}

func put(ctx context.Context, s store.Store, b store.Batch) error {
	return s.Append(ctx, []store.Batch{b})[0]
}

func create(t testing.TB, s store.Store, ids ...string) {
	t.Helper()
	for _, id := range ids {
		require.NoError(t, put(t.Context(), s, batch(id, 1)))
	}
}

func owner(t testing.TB, db *DB, session string) string {
	t.Helper()
	_, id, err := db.Locate(t.Context(), session)
	require.NoError(t, err)
	return id
}

func ids(list []*messages.SessionInfo) (ids []string) {
	for _, info := range list {
		ids = append(ids, info.GetId())
	}
	return ids
}

func cursorOf(t testing.TB, s Store) string {
	t.Helper()
	cursor, err := s.Cursor(t.Context())
	require.NoError(t, err)
	return cursor
}

// settle does all that is kept off the commit's path, and then what the server's autovacuum does within a minute.
func settle(t testing.TB, db *DB) {
	t.Helper()
	cursorOf(t, db)
	require.NoError(t, db.upkeep.catchUp(t.Context(), long))
	execute(t, db, `VACUUM arrivals, unsearched`)
}

// found returns the session of each match.
func found(t testing.TB, db *DB, query string, labels map[string]string) (sessions []string) {
	t.Helper()
	require.NoError(t, db.upkeep.catchUp(t.Context(), long))
	for request := (&messages.SearchRequest{Query: query, Labels: labels}); ; {
		page, err := db.Search(t.Context(), request)
		require.NoError(t, err)
		for _, match := range page.GetMatches() {
			sessions = append(sessions, match.GetSession())
		}
		if request.PageToken = page.GetNextPageToken(); request.PageToken == "" {
			return sessions
		}
	}
}
