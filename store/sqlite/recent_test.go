package sqlite

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestMemoryAndDatabaseGiveTheSameAnswers(t *testing.T) {
	s, random := mustOpen(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	// It shares the readers, and remembers nothing.
	cold := &Store{readers: s.readers}
	fromMemory := 0
	for last, step := uint64(0), 0; step < 100; step++ {
		next := batch("a", last+1, last+1+random.Uint64N(1<<random.IntN(8)))
		if last += uint64(len(next.Events)); step%3 == 1 {
			next.Info = &messages.SessionInfo{Agent: fmt.Sprint(step)}
		}
		mustAppend(t, s, next)
		if step%10 == 9 {
			mustAppend(t, s, next) // as after a lost answer
		}

		r := store.Range{After: last - min(last, random.Uint64N(60)), Through: random.Uint64N(2) * (last - 1), Bytes: random.IntN(2000)}
		var answers [2]messages.WatchResponse
		var infos [2]*messages.SessionInfo
		for i, from := range []*Store{s, cold} {
			var err error
			answers[i].Events, err = from.Read(t.Context(), "a", r)
			require.NoError(t, err)
			infos[i], err = from.Find(t.Context(), "a")
			require.NoError(t, err)
		}
		require.True(t, proto.Equal(&answers[0], &answers[1]) && proto.Equal(infos[0], infos[1]), "step %d", step)
		if known := s.recent.get("a"); known != nil {
			if events, _ := known.read(r); len(events) > 0 {
				fromMemory++
			}
		}
	}
	require.Greater(t, fromMemory, 20)
}

func TestANameFindsInMemoryWhatItFindsInTheDatabase(t *testing.T) {
	s, random := mustOpen(t, t.TempDir()), rand.New(rand.NewPCG(3, 4))
	cold := &Store{readers: s.readers}
	words, byName := []string{"a", "b", "c", "d", "e", "f", "g", "h"}, 0
	for step := range 300 {
		// Ids and names come from the same words, so many of these are refused.
		var group []store.Batch
		for _, at := range random.Perm(len(words) - 3)[:1+random.IntN(3)] {
			id, last := words[at], uint64(0)
			if info, err := cold.Find(t.Context(), id); err == nil && info.GetId() == id {
				last = info.GetLastSeq()
			}
			next := batch(id, last+1, last+1)
			next.Info = &messages.SessionInfo{Name: words[random.IntN(len(words))]}
			switch random.IntN(4) {
			case 0:
				_ = s.Delete(t.Context(), id, 0)
				continue
			case 1:
				next.Events[0].Payload = &messages.Event_SessionRenamed{}
			case 2:
				if last == 0 {
					next.Draft = fmt.Sprint(id, step)
				}
			}
			group = append(group, next)
		}
		s.Append(t.Context(), group)

		for _, word := range words {
			want, wantErr := cold.Find(t.Context(), word)
			got, err := s.Find(t.Context(), word)
			require.Equal(t, wantErr == nil, err == nil, "step %d, %s", step, word)
			require.True(t, proto.Equal(want, got), "step %d, %s", step, word)
			if s.recent.named[word] != nil {
				byName++
			}
		}
	}
	require.Greater(t, byName, 100)
}

func TestMemoryIsBounded(t *testing.T) {
	s := mustOpen(t, t.TempDir())
	for i := 0; i < recentSessions+16; i += 16 {
		var group []store.Batch
		for j := range 16 {
			group = append(group, batch(fmt.Sprint(i+j), 1, 1))
		}
		mustAppend(t, s, group...)
	}
	require.Len(t, s.recent.sessions, recentSessions)
	require.LessOrEqual(t, len(s.recent.named), recentSessions)
}
