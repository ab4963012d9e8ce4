package storetest

import (
	"context"
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func eventsComeBackAsWritten(s *suite) {
	s.append()
	first, other, second := creation("a", "one", 3), creation("b", "two", 1), batch("a", 4, 6)
	// A later version's payload must survive a store that does not know it.
	second.Events[1] = &messages.Event{Seq: 5, Run: 4, Attempt: 2}
	second.Events[1].ProtoReflect().SetUnknown(protowire.AppendString(protowire.AppendTag(nil, 9999, protowire.BytesType), "new"))
	s.append(first, other)
	s.append(second)

	s.requireLog("a", slices.Concat(first.Events, second.Events))
	s.requireLog("b", other.Events)
}

func rejectedBatchWritesNothingAndFailsNoOther(s *suite) {
	start := creation("a", "taken", 3)
	s.append(start, creation("before", "before", 1), creation("after", "after", 1))
	entry := s.list(store.Query{After: "before"})

	renumber := func(first, last uint64) func(*store.Batch) {
		return func(b *store.Batch) { b.Events = batch("a", first, last).Events }
	}
	for i, c := range []struct {
		name  string
		spoil func(*store.Batch)
		want  error // nil for any error
	}{
		{"unknown session", func(b *store.Batch) { b.Session = "new" }, store.ErrNotFound},
		{"taken name", func(b *store.Batch) { *b = creation("new", "taken", 5) }, store.ErrNameTaken},
		{"older epoch", func(b *store.Batch) { b.Epoch-- }, store.ErrFenced},
		{"epoch never given out", func(b *store.Batch) { b.Epoch++ }, store.ErrFenced},
		{"gap before", renumber(5, 6), store.ErrSequence},
		{"overlap", renumber(3, 5), store.ErrSequence},
		{"older batch", renumber(2, 2), store.ErrSequence},
		{"second creation", renumber(1, 5), store.ErrSequence},
		{"gap inside", func(b *store.Batch) { b.Events[1].Seq++ }, store.ErrSequence},
		{"other last event", func(b *store.Batch) { b.Events = []*messages.Event{event(3, "other", "key 4")} }, store.ErrSequence},
		{"no events", func(b *store.Batch) { b.Events = nil }, nil},
		{"nil event", func(b *store.Batch) { b.Events[1] = nil }, nil},
		{"event that is not UTF-8", func(b *store.Batch) { b.Events[1] = event(5, "\xff", "") }, nil},
		{"info that is not UTF-8", func(b *store.Batch) { b.Info.Agent = "\xff" }, nil},
		{"creation without info", func(b *store.Batch) { *b = batch("new", 1, 5) }, nil},
	} {
		bad := batch("a", 4, 5)
		bad.Info = &messages.SessionInfo{Id: "a", Name: "taken", Agent: "changed"}
		bad.Unfinished, bad.Checkpoint = true, []byte("changed")
		c.spoil(&bad)
		seq := uint64(i) + 2

		errs := s.store.Append(s.Context(), []store.Batch{batch("before", seq, seq), bad, batch("after", seq, seq)})

		require.Len(s, errs, 3, c.name)
		require.NoError(s, errs[0], c.name)
		require.Error(s, errs[1], c.name)
		require.NoError(s, errs[2], c.name)
		if c.want != nil {
			require.ErrorIs(s, errs[1], c.want, c.name)
		}
		s.requireLog("before", batch("before", 1, seq).Events)
		s.requireLog("after", batch("after", 1, seq).Events)
		s.requireLog("a", start.Events)
		requireSame(s, entry, s.list(store.Query{After: "before"}))
		require.Zero(s, s.keyed("a", "key 4"), c.name)
		require.Empty(s, s.names(store.Query{Unfinished: true}), c.name)
		s.requireGone("new")
	}
	require.Nil(s, s.claim("a").Checkpoint)
}

func nameGoesToOneBatchOfAGroup(s *suite) {
	batches := []store.Batch{creation("a", "name", 1), creation("b", "name", 1)}
	errs := s.store.Append(s.Context(), batches)

	winner := slices.Index(errs, nil)
	require.NotEqual(s, -1, winner, "%v", errs)
	require.ErrorIs(s, errs[1-winner], store.ErrNameTaken)
	require.Equal(s, batches[winner].Session, s.find("name").GetId())
	s.requireGone(batches[1-winner].Session)
}

func retrySucceedsAndChangesNothing(s *suite) {
	var log []*messages.Event
	for _, b := range []store.Batch{creation("a", "name", 2), batch("a", 3, 5)} {
		s.append(b)
		log = append(log, b.Events...)
		entry := s.list(store.Query{})

		s.append(b)
		b.Info = &messages.SessionInfo{Id: "a", Name: "name", Agent: "changed"}
		b.Unfinished, b.Checkpoint = true, []byte("changed")
		s.append(b)

		s.requireLog("a", log)
		requireSame(s, entry, s.list(store.Query{}))
		require.Empty(s, s.names(store.Query{Unfinished: true}))
	}
	require.Nil(s, s.claim("a").Checkpoint)
	require.ErrorIs(s, s.try(batch("a", 3, 5)), store.ErrFenced, "a retry needs the current epoch")
}

func messagesAreNeitherKeptNorChanged(s *suite) {
	const buffer = "checkpoint, and spare capacity"
	backing := []byte(buffer)
	b := creation("a", "name", 2)
	b.Info.Labels, b.Checkpoint = map[string]string{"k": "v"}, backing[:len("checkpoint")]
	given := proto.CloneOf(b.Info)
	s.append(b)
	require.True(s, proto.Equal(given, b.Info), "the info was changed to %v", b.Info)
	require.Equal(s, buffer, string(backing))
	requireSame(s, batch("a", 1, 2).Events, b.Events)

	b.Events[0].GetUserMessage().Text, b.Info.Labels["k"] = "changed", "changed"
	clear(backing)
	s.read("a", store.Range{})[1].GetUserMessage().Text = "changed"
	s.find("a").Labels["k"] = "changed"
	clear(s.claim("a").Checkpoint)

	s.requireLog("a", batch("a", 1, 2).Events)
	require.Equal(s, given.GetLabels(), s.find("a").GetLabels())
	require.Equal(s, "checkpoint", string(s.claim("a").Checkpoint))
}

func cancelledAppendWritesNothing(s *suite) {
	ctx, cancel := context.WithCancel(s.Context())
	cancel()
	batches := []store.Batch{creation("a", "one", 1), creation("b", "two", 1)}

	errs := s.store.Append(ctx, batches)

	require.Len(s, errs, len(batches))
	for i, err := range errs {
		require.ErrorIs(s, err, context.Canceled, fmt.Sprint("batch ", i))
	}
	require.Empty(s, s.names(store.Query{}))
	s.append(batches...)
}
