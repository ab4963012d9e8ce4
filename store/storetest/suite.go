package storetest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// suite is one subtest and its store. Its methods stop the test at an error.
type suite struct {
	*testing.T
	store store.Store
}

const firstEpoch = 1

func event(seq uint64, text, key string) *messages.Event {
	return &messages.Event{
		Seq:     seq,
		Time:    &timestamppb.Timestamp{Seconds: 1_700_000_000 + int64(seq), Nanos: 123_456_789},
		Payload: &messages.Event_UserMessage{UserMessage: &messages.UserMessage{Text: text, Key: key}},
	}
}

// batch holds the events from first to last. Event n has the key "key n".
func batch(id string, first, last uint64) store.Batch {
	b := store.Batch{Session: id, Epoch: firstEpoch}
	for seq := first; seq <= last; seq++ {
		b.Events = append(b.Events, event(seq, "text of "+id, fmt.Sprint("key ", seq)))
	}
	return b
}

func creation(id, name string, last uint64) store.Batch {
	b := batch(id, 1, last)
	b.Info = &messages.SessionInfo{Id: id, Name: name}
	return b
}

func (s *suite) try(b store.Batch) error {
	s.Helper()
	errs := s.store.Append(s.Context(), []store.Batch{b})
	require.Len(s, errs, 1)
	return errs[0]
}

func (s *suite) append(batches ...store.Batch) {
	s.Helper()
	require.Equal(s, make([]error, len(batches)), s.store.Append(s.Context(), batches))
}

func (s *suite) read(id string, r store.Range) []*messages.Event {
	s.Helper()
	events, err := s.store.Read(s.Context(), id, r)
	require.NoError(s, err)
	return events
}

func (s *suite) claim(id string) store.Claim {
	s.Helper()
	claim, err := s.store.Claim(s.Context(), id)
	require.NoError(s, err)
	return claim
}

func (s *suite) keyed(id, key string) uint64 {
	s.Helper()
	seq, err := s.store.Keyed(s.Context(), id, key)
	require.NoError(s, err)
	return seq
}

func (s *suite) find(idOrName string) *messages.SessionInfo {
	s.Helper()
	info, err := s.store.Find(s.Context(), idOrName)
	require.NoError(s, err)
	return info
}

func (s *suite) list(q store.Query) []*messages.SessionInfo {
	s.Helper()
	list, err := s.store.List(s.Context(), q)
	require.NoError(s, err)
	return list
}

func (s *suite) names(q store.Query) []string {
	s.Helper()
	var names []string
	for _, info := range s.list(q) {
		names = append(names, info.GetName())
	}
	return names
}

func (s *suite) requireLog(id string, want []*messages.Event) {
	s.Helper()
	requireSame(s, want, s.read(id, store.Range{Bytes: 1 << 30}))
}

func requireSame[M proto.Message](s *suite, want, got []M) {
	s.Helper()
	// Not require.Len, which would print every message, and one may be 32 MiB.
	if len(want) != len(got) {
		s.Fatalf("want %d messages, got %d", len(want), len(got))
	}
	for i := range want {
		if !proto.Equal(want[i], got[i]) {
			s.Fatalf("message %d differs\nwant %.500s\n got %.500s", i, fmt.Sprint(want[i]), fmt.Sprint(got[i]))
		}
	}
}

func encodedSize(events []*messages.Event) (size int) {
	for _, e := range events {
		size += proto.Size(e)
	}
	return size
}
