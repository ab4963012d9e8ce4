package sqlite

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

func cursor(t testing.TB, s *Store) string {
	t.Helper()
	cursor, err := s.Cursor(t.Context())
	require.NoError(t, err)
	return cursor
}

func requireChanges(t *testing.T, s *Store, cursor string, want ...string) {
	t.Helper()
	changes, err := s.Changes(t.Context(), cursor, 0)
	require.NoError(t, err)
	var got []string
	for _, change := range changes {
		got = append(got, change.Session.GetId())
	}
	require.Equal(t, want, got)
}

func requireBadCursor(t *testing.T, s *Store, cursor string) {
	t.Helper()
	_, err := s.Changes(t.Context(), cursor, 1)
	require.ErrorIs(t, err, store.ErrCursor)
}

func TestCursorFitsABackupOnlyUpToItsMoment(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	requireBadCursor(t, mustOpen(t, t.TempDir()), cursor(t, s))
	mustAppend(t, s, batch("a", 1, 1))
	before := cursor(t, s)
	var backup bytes.Buffer
	require.NoError(t, s.Backup(t.Context(), &backup))
	mustAppend(t, s, batch("lost", 1, 1))
	after := cursor(t, s)

	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, databaseName), backup.Bytes(), 0o600))
	restored := mustOpen(t, dir)
	requireBadCursor(t, restored, after)
	// The restored store now has a change of that number, and it is another one.
	mustAppend(t, restored, batch("b", 1, 1), batch("c", 1, 1))
	requireBadCursor(t, restored, after)
	requireChanges(t, restored, before, "b", "c")
	require.Len(t, found(t, restored, "reply"), 3)
}

func TestTrimmingRefusesOnlyTheCursorsThatWouldMissAChange(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	var cursors []string
	for _, id := range []string{"a", "b", "c"} {
		cursors = append(cursors, cursor(t, s))
		mustAppend(t, s, batch(id, 1, 1))
	}
	end := cursor(t, s)

	require.NoError(t, s.trimChanges(t.Context(), time.Time{}, 2))
	requireBadCursor(t, s, cursors[0])
	requireChanges(t, s, cursors[1], "b", "c")

	mustExec(t, s, "UPDATE changes SET time = time - 25*60*60")
	require.NoError(t, s.indexing.run(t.Context()))
	requireBadCursor(t, s, cursors[2])
	require.Equal(t, "0", ask(t, s, "SELECT count(name) FROM changes"))
	require.Equal(t, end, cursor(t, s))
	mustAppend(t, s, batch("d", 1, 1))
	requireChanges(t, s, end, "d")
}

func TestIdleStoreTouchesNoConnectionAndCloseEndsTheWait(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := mustOpen(t, t.TempDir())
		mustAppend(t, s, batch("a", 1, 1))
		from, ended := cursor(t, s), make(chan error)
		go func() {
			_, err := s.Changes(t.Context(), from, 1)
			ended <- err
		}()
		time.Sleep(time.Second) // of the bubble's clock
		require.Equal(t, "0", ask(t, s, "SELECT unread FROM sessions"))

		// Every read begins a transaction, so it would prepare that statement again.
		eachReader := func(do func(*conn)) {
			for range readerCount {
				c, err := s.readers.take(t.Context())
				require.NoError(t, err)
				defer s.readers.giveBack(c)
				do(c)
			}
		}
		eachReader(func(c *conn) {
			if begin := c.prepared[beginRead]; begin != nil {
				require.NoError(t, begin.Close())
				delete(c.prepared, beginRead)
			}
		})
		time.Sleep(idling - time.Minute)
		eachReader(func(c *conn) { require.Nil(t, c.prepared[beginRead]) })

		require.NoError(t, s.Close())
		require.ErrorIs(t, <-ended, errClosed)
	})
}
