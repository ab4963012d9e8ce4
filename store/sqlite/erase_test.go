package sqlite

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/search"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// said is a batch of one message.
func said(id string, seq uint64, text string) store.Batch {
	b := batch(id, seq, seq)
	b.Events[0].Payload = &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: text}}
	return b
}

// contents returns the bytes of all the files in a folder.
func contents(t *testing.T, dir string) (all []byte) {
	t.Helper()
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, file.Name()))
		require.NoError(t, err)
		all = append(all, data...)
	}
	return all
}

func requireErased(t *testing.T, dir string, words ...string) {
	t.Helper()
	all := contents(t, dir)
	for _, word := range words {
		require.Zero(t, bytes.Count(all, []byte(word)), word)
		// The index leaves out the start of a term that it shares with the one before.
		require.Zero(t, bytes.Count(all, []byte(search.Terms(word)[0][2:])), "the term of %s", word)
	}
}

func found(t testing.TB, s *Store, query string) []*messages.SearchMatch {
	t.Helper()
	require.NoError(t, s.indexing.run(t.Context()))
	page, err := s.Search(t.Context(), &messages.SearchRequest{Query: query, PageSize: 1000})
	require.NoError(t, err)
	return page.GetMatches()
}

// The sessions share pages, so each deletion moves the rows of those that are deleted later.
func TestDeletedTextLeavesTheFilesWhileOthersGoOn(t *testing.T) {
	t.Parallel()
	const sessions, turns = 12, 60
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	s := mustOpen(t, dir)
	secret := func(i int) string { return fmt.Sprintf("secret%02dword", i) }
	for seq := uint64(1); seq <= turns; seq++ {
		var group []store.Batch
		for i := range sessions {
			var words strings.Builder
			for range 1 + random.IntN(1<<random.IntN(10)) {
				// The signs keep a compressed row large.
				words.WriteString(secret(i))
				for range 24 {
					words.WriteByte("!#$%&()*+,/:;<=>"[random.IntN(16)])
				}
			}
			text := words.String()
			b := said(fmt.Sprint(i), seq, text+"common")
			b.Events[0].GetUserMessage().Key = fmt.Sprint(secret(i), random.Int())
			b.Info = &messages.SessionInfo{Name: b.Session, Cwd: secret(i), Instructions: text, LastRun: seq}
			b.Checkpoint = []byte(text)
			group = append(group, b)
		}
		mustAppend(t, s, group...)
	}
	_, err := s.Pin(t.Context(), secret(0), "id")
	require.NoError(t, err)
	require.Len(t, found(t, s, "common"), sessions*turns)
	require.NoError(t, s.emptyLog(t.Context()))
	full := len(contents(t, dir))

	last := uint64(0)
	for i := range sessions {
		// A compressed row shows no words, so it is known by its end.
		ends := ask(t, s, fmt.Sprintf("SELECT group_concat(hex(substr(data, -12))) FROM events WHERE session = %d", i+1))
		require.NoError(t, s.Delete(t.Context(), fmt.Sprint(i), 0))
		var writing sync.WaitGroup
		writing.Go(func() {
			for range 3 {
				last++
				assert.NoError(t, s.Append(t.Context(), []store.Batch{batch("live", last, last)})[0])
			}
		})
		require.NoError(t, s.erasing.run(t.Context()))
		writing.Wait()

		requireErased(t, dir, secret(i))
		all := contents(t, dir)
		for end := range strings.SplitSeq(ends, ",") {
			data, err := hex.DecodeString(end)
			require.NoError(t, err)
			require.False(t, bytes.Contains(all, data))
		}
		require.Equal(t, "ok", ask(t, s, "PRAGMA integrity_check"))
		if i+1 < sessions {
			require.Len(t, found(t, s, secret(i+1)+" common"), turns)
		}
	}
	requireLength(t, s, "live", int(last))
	require.NoError(t, s.emptyLog(t.Context()))
	require.Less(t, len(contents(t, dir)), full/4)
}

func TestFormat1LosesWhatWasDeletedBeforeAndAfterItsUpgrade(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	old, err := open(t.Context(), dir, migrations()[:1])
	require.NoError(t, err)
	mustExec(t, old, "PRAGMA secure_delete = 0")
	require.NoError(t, old.writer.borrow(t.Context(), func(c *conn) error { return c.exec("PRAGMA auto_vacuum = 0; VACUUM") }))
	createInFormat1(t, old, said("before", 1, strings.Repeat("earlier ", 100_000)), said("after", 1, strings.Repeat("afterwards ", 100_000)))
	mustExec(t, old, "DELETE FROM events WHERE session = 1; DELETE FROM entries WHERE session = 1; DELETE FROM sessions WHERE num = 1")
	require.NoError(t, old.Close())
	require.True(t, bytes.Contains(contents(t, dir), []byte("earlier")))

	s := mustOpen(t, dir)
	require.NoError(t, s.erasing.run(t.Context()))
	requireErased(t, dir, "earlier")
	require.Len(t, found(t, s, "afterwards"), 1)

	require.NoError(t, s.Delete(t.Context(), "after", 0))
	require.NoError(t, s.erasing.run(t.Context()))
	requireErased(t, dir, "afterwards")
	require.Less(t, len(contents(t, dir)), 250_000)
}

func TestErasingGoesOnAtCloseAndAfterACrash(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := mustOpen(t, dir)
		mustAppend(t, s, said("a", 1, "secret"))
		require.Len(t, found(t, s, "secret"), 1)
		require.NoError(t, s.Delete(t.Context(), "a", 0))
		crashed := crashImage(t, s)
		require.True(t, bytes.Contains(contents(t, crashed), []byte("secret")))

		require.NoError(t, s.Close())
		requireErased(t, dir, "secret")

		mustOpen(t, crashed)
		time.Sleep(time.Second) // of the bubble's clock
		requireErased(t, crashed, "secret")
	})
}

func TestLongReaderDelaysErasingButNoCommit(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := mustOpen(t, dir)
		mustAppend(t, s, said("a", 1, "secret"))
		require.NoError(t, s.view(t.Context(), onSession("a", func(c *conn, h *head) error {
			require.NoError(t, s.Delete(t.Context(), "a", 0))
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			defer cancel()
			require.ErrorIs(t, s.erasing.run(ctx), context.DeadlineExceeded)
			mustAppend(t, s, batch("b", 1, 1))
			events, err := c.read(h, store.Range{})
			require.Len(t, events, 1)
			return err
		})))

		time.Sleep(time.Second)
		requireErased(t, dir, "secret")
	})
}
