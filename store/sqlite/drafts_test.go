package sqlite

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// attached is a batch of one message with so many bytes that do not compress, and their last few.
func attached(id string, seq uint64, size int) (_ store.Batch, tail []byte) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seq)}).Read(data)
	b := said(id, seq, "")
	b.Events[0].GetUserMessage().Content = []*messages.Content{{Block: &messages.Content_Image{Image: &messages.Image{Data: data}}}}
	return b, data[size-8:]
}

const leftOfLogs = `SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM pieces) + (SELECT count(*) FROM prompt_keys) + (SELECT count(*) FROM drafts)`

func TestADraftLeavesTheFilesOnceDiscardedOrAfterACrash(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := mustOpen(t, dir)
	small := said("a", 1, "secret")
	huge, tail := attached("a", 2, 2*rows.PieceBytes)
	small.Events[0].GetUserMessage().Key = "keyword"
	small.Draft, small.Info, huge.Draft, huge.Info = "d", nil, "d", nil
	mustAppend(t, s, small)
	mustAppend(t, s, huge)
	require.NoError(t, s.erasing.run(t.Context()))
	require.Equal(t, "7", ask(t, s, leftOfLogs), "a draft in progress stays")
	crashed := crashImage(t, s)
	require.True(t, bytes.Contains(contents(t, crashed), tail))

	require.NoError(t, s.Discard(t.Context(), "d"))

	for dir, s := range map[string]*Store{dir: s, crashed: mustOpen(t, crashed)} {
		require.NoError(t, s.erasing.run(t.Context()))
		require.Equal(t, "0", ask(t, s, leftOfLogs))
		requireErased(t, dir, "secret", "keyword")
		require.False(t, bytes.Contains(contents(t, dir), tail))
		require.Less(t, len(contents(t, dir)), rows.PieceBytes/4)
	}
}

func TestDiscardingADraftThatBecameASessionErasesNothing(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	first, last := batch("a", 1, 2), batch("a", 3, 4)
	first.Draft, last.Draft, first.Info, last.Info = "d", "d", nil, first.Info
	mustAppend(t, s, first)
	mustAppend(t, s, last)

	require.NoError(t, s.Discard(t.Context(), "d"))
	require.NoError(t, s.erasing.run(t.Context()))

	requireLength(t, s, "a", 4)
}

func TestAHugeRowIsStoredInPiecesAndALostOneIsNoticed(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	huge, _ := attached("a", 1, 2*rows.PieceBytes)
	mustAppend(t, s, huge)
	mustAppend(t, s, batch("a", 2, 2))
	require.Equal(t, "3 1048576", ask(t, s, `SELECT count(*) || ' ' || max(length(data)) FROM pieces`))
	for _, backward := range []bool{false, true} {
		events, err := s.Read(t.Context(), "a", store.Range{Bytes: 1 << 30, Backward: backward})
		require.NoError(t, err)
		require.Len(t, events, 2)
	}

	for _, lost := range []string{"place = 1", "true"} {
		mustExec(t, s, "DELETE FROM pieces WHERE "+lost)
		_, err := s.Read(t.Context(), "a", store.Range{})
		require.ErrorIs(t, err, rows.ErrDamaged)
		require.ErrorContains(t, err, `session "a", event 1`)
	}
}

func TestALongLogIsDeletedInShortTransactions(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	for seq := range uint64(6) {
		b, _ := attached("a", seq+1, dropBytes/2)
		mustAppend(t, s, b)
	}
	require.NoError(t, s.update(t.Context(), func(c *conn) error {
		more, err := c.dropSome(1)
		require.True(t, more)
		return err
	}))
	require.Equal(t, "4", ask(t, s, leftOfLogs))

	require.NoError(t, s.Delete(t.Context(), "a", 0))

	require.Equal(t, "0", ask(t, s, leftOfLogs))
}
