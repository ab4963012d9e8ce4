//go:build e2e && unix

package pg

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// noisy is a batch of messages with images of these sizes, which do not compress.
func noisy(id string, seq uint64, sizes ...int) store.Batch {
	b := batch(id, seq)
	b.Events = nil
	for i, size := range sizes {
		e := batch(id, seq+uint64(i)).Events[0]
		data := make([]byte, size)
		_, _ = rand.NewChaCha8([32]byte{id[0], byte(e.GetSeq())}).Read(data)
		e.GetUserMessage().Content = []*messages.Content{
			{Block: &messages.Content_Text{Text: id}}, {Block: &messages.Content_Image{Image: &messages.Image{Data: data}}},
		}
		b.Events = append(b.Events, e)
	}
	return b
}

func requireLog(t *testing.T, s store.Store, want store.Batch) {
	t.Helper()
	for _, backward := range []bool{false, true} {
		got, err := s.Read(t.Context(), want.Session, store.Range{Backward: backward, Bytes: 1 << 30})
		require.NoError(t, err)
		// A failure must not print megabytes.
		same := slices.EqualFunc(want.Events, got, func(a, b *messages.Event) bool { return proto.Equal(a, b) })
		require.True(t, same, "the log of %s differs, and has %d events", want.Session, len(got))
	}
}

func TestHugeRowsKeepTheirPlacesAmongOthers(t *testing.T) {
	db := joined(t)
	batches := []store.Batch{
		noisy("a", 1, 10, 11*rows.PieceBytes, 10, hugeBytes),
		noisy("b", 1, 10),
		noisy("c", 1, hugeBytes, 2*rows.PieceBytes),
		noisy("d", 1, 10, hugeBytes),
	}
	batches[3].Draft = "draft"

	require.Equal(t, make([]error, 4), db.Append(t.Context(), batches))
	require.Equal(t, make([]error, 3), db.Append(t.Context(), batches[:3]), "a repeat is known")

	for _, b := range batches {
		requireLog(t, db, b)
	}
	require.Equal(t, []string{"a", "a", "a", "a"}, found(t, db, "a", nil))
}

func TestAHugeRowLeavesNothingOnItsConnectionOrInATemporaryFile(t *testing.T) {
	db, ctx := opened(t, shared.Database(t)+"&pool_max_conns=1"), t.Context()
	execute(t, db, `SET temp_file_limit = 0`)
	// This fails on a connection that has never staged a row.
	const left = `SELECT length(current_setting('agentruntime.row1_1'))`

	require.NoError(t, put(ctx, db, noisy("a", 1, 2*hugeBytes)))
	require.Zero(t, scalar[int](ctx, t, db, left))

	stale := noisy("a", 2, hugeBytes)
	stale.Epoch++
	require.ErrorIs(t, put(ctx, db, stale), store.ErrFenced)
	require.Zero(t, scalar[int](ctx, t, db, left))

	execute(t, db, `ALTER TABLE events ADD CHECK (length(data) < 1000) NOT VALID`)
	require.ErrorContains(t, put(ctx, db, noisy("a", 2, hugeBytes)), "check constraint")
	require.NoError(t, put(ctx, db, batch("a", 2)), "the failed transaction is not met again")
}
