package storetest

import (
	"fmt"
	"math"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/store"
)

func claimFencesTheOldOwner(s *suite) {
	s.append(creation("a", "one", 2), creation("b", "two", 1))

	claim := s.claim("a")

	require.EqualValues(s, 2, claim.LastSeq)
	next := batch("a", 3, 3)
	require.ErrorIs(s, s.try(next), store.ErrFenced)
	require.ErrorIs(s, s.store.Delete(s.Context(), "a", firstEpoch), store.ErrFenced)
	next.Epoch = claim.Epoch
	s.append(next, batch("b", 2, 2))
	s.requireLog("a", batch("a", 1, 3).Events)
}

func newSessionChoosesItsEpoch(s *suite) {
	for _, epoch := range []uint64{0, 7, math.MaxInt64, math.MaxUint64} {
		id := fmt.Sprint(epoch)
		first, second := creation(id, id, 1), batch(id, 2, 2)
		first.Epoch, second.Epoch = epoch, epoch
		s.append(first)
		s.append(second)

		claim := s.claim(id)
		require.NotEqual(s, epoch, claim.Epoch)
		require.NoError(s, s.store.Delete(s.Context(), id, claim.Epoch))
	}
}

func claimGivesTheNewestCheckpoint(s *suite) {
	s.append(creation("a", "name", 1))
	claim := s.claim("a")
	require.Nil(s, claim.Checkpoint)

	for _, step := range []struct {
		given []byte
		want  string
	}{
		{[]byte("first"), "first"},
		{nil, "first"},
		{[]byte("\x00\xffopaque"), "\x00\xffopaque"},
		{[]byte{}, ""},
	} {
		b := batch("a", claim.LastSeq+1, claim.LastSeq+1)
		b.Epoch, b.Checkpoint = claim.Epoch, step.given
		s.append(b)
		claim = s.claim("a")
		require.Equal(s, step.want, string(claim.Checkpoint))
	}
}

func deleteLeavesNothingAndFreesTheName(s *suite) {
	labels := map[string]string{"k": "v"}
	kept, doomed := creation("kept", "kept", 3), creation("a", "name", 3)
	for _, b := range []store.Batch{kept, doomed} {
		b.Info.Labels, b.Unfinished, b.Checkpoint = labels, true, []byte("checkpoint")
		s.append(b)
	}

	require.NoError(s, s.store.Delete(s.Context(), "a", firstEpoch))

	s.requireGone("a")
	s.requireGone("name")
	require.Equal(s, []string{"kept"}, s.names(store.Query{}))
	require.ErrorIs(s, s.try(batch("a", 4, 4)), store.ErrNotFound)

	// With the same id and name, anything left over would show.
	again := creation("a", "name", 1)
	s.append(again)
	s.requireLog("a", again.Events)
	require.Zero(s, s.keyed("a", "key 2"))
	require.Nil(s, s.claim("a").Checkpoint)
	require.Equal(s, []string{"kept"}, s.names(store.Query{Labels: labels}))
	require.Equal(s, []string{"kept"}, s.names(store.Query{Unfinished: true}))

	s.requireLog("kept", kept.Events)
	require.EqualValues(s, 2, s.keyed("kept", "key 2"))
	require.Equal(s, "checkpoint", string(s.claim("kept").Checkpoint))
}

func unknownSessionIsNotFound(s *suite) {
	s.append(creation("a", "name", 1))
	s.requireGone("b")
	s.requireGone("")
	s.requireNoID("name")
}

func (s *suite) requireGone(idOrName string) {
	s.Helper()
	_, err := s.store.Find(s.Context(), idOrName)
	require.ErrorIs(s, err, store.ErrNotFound, "Find")
	s.requireNoID(idOrName)
}

func (s *suite) requireNoID(id string) {
	s.Helper()
	_, err := s.store.Read(s.Context(), id, store.Range{})
	require.ErrorIs(s, err, store.ErrNotFound, "Read")
	_, err = s.store.Keyed(s.Context(), id, "key 1")
	require.ErrorIs(s, err, store.ErrNotFound, "Keyed")
	_, err = s.store.Claim(s.Context(), id)
	require.ErrorIs(s, err, store.ErrNotFound, "Claim")
	require.ErrorIs(s, s.store.Delete(s.Context(), id, firstEpoch), store.ErrNotFound, "Delete")
}
