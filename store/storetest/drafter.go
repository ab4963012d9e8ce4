package storetest

import (
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// draft holds the events from first to last of the session "a". With a name it is its draft's last batch.
func draft(id string, first, last uint64, name string) store.Batch {
	b := batch("a", first, last)
	if b.Draft = id; name != "" {
		b.Info = &messages.SessionInfo{Id: "a", Name: name, Labels: map[string]string{"from": id}}
	}
	return b
}

func draftIsUnseenUntilItIsWhole(s *suite, drafter store.Drafter) {
	feed, feeds := s.store.(store.Feeder)
	var start string
	if feeds {
		start = s.cursor(feed)
	}
	first, second, last := draft("d", 1, 2, ""), draft("d", 3, 4, ""), draft("d", 5, 6, "whole")
	last.Events[0].GetUserMessage().Key, last.Checkpoint = "key 1", []byte("checkpoint")
	s.append(first)
	s.append(second, creation("b", "b", 1))

	_, err := s.store.Find(s.Context(), "a")
	require.ErrorIs(s, err, store.ErrNotFound)
	_, err = s.store.Read(s.Context(), "a", store.Range{})
	require.ErrorIs(s, err, store.ErrNotFound)
	require.Equal(s, []string{"b"}, s.names(store.Query{}))
	if index, ok := s.store.(store.Searcher); ok {
		s.search(index, "text", nil, 1)
	}

	s.append(last)
	require.NoError(s, drafter.Discard(s.Context(), "d"), "it is too late, and does nothing")

	s.requireLog("a", slices.Concat(first.Events, second.Events, last.Events))
	require.Equal(s, uint64(6), s.find("whole").GetLastSeq())
	require.Equal(s, []string{"whole"}, s.names(store.Query{Labels: last.Info.GetLabels()}))
	require.Equal(s, []uint64{1, 4}, []uint64{s.keyed("a", "key 1"), s.keyed("a", "key 4")})
	if feeds {
		changes := s.changes(feed, start, 2)
		require.Len(s, changes, 2)
		require.Equal(s, []any{messages.ChangeKind_CHANGE_KIND_CREATED, "whole"}, []any{changes[1].Kind, changes[1].Session.GetName()})
	}
	if index, ok := s.store.(store.Searcher); ok {
		s.search(index, "text", last.Info.GetLabels(), 6)
	}
	s.append(batch("a", 7, 7))
	require.Equal(s, store.Claim{Epoch: firstEpoch + 1, LastSeq: 7, Checkpoint: last.Checkpoint}, s.claim("a"))
}

func rejectedDraftLeavesNoSession(s *suite, drafter store.Drafter) {
	s.append(creation("b", "taken", 1))
	for _, id := range []string{"loses its name", "loses the race", "has a gap", "wins"} {
		s.append(draft(id, 1, 2, ""))
	}

	require.ErrorIs(s, s.try(draft("never began", 3, 4, "a")), store.ErrSequence)
	require.ErrorIs(s, s.try(draft("has a gap", 4, 4, "a")), store.ErrSequence)
	require.ErrorIs(s, s.try(draft("loses its name", 3, 4, "taken")), store.ErrNameTaken)
	require.Equal(s, []string{"taken"}, s.names(store.Query{}))
	s.append(draft("wins", 3, 3, "a"))
	require.ErrorIs(s, s.try(draft("loses the race", 3, 4, "another")), store.ErrSequence)
	for _, id := range []string{"loses its name", "loses the race", "has a gap", "never began"} {
		require.NoError(s, drafter.Discard(s.Context(), id))
	}

	require.Equal(s, []string{"a", "taken"}, s.names(store.Query{}))
	s.requireLog("a", batch("a", 1, 3).Events)
}
