package sqlite

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func TestIndexCatchesUpAfterACrashWithNobodyAsking(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := mustOpen(t, t.TempDir())
		mustAppend(t, s, said("a", 1, "first"))
		time.Sleep(time.Second) // of the bubble's clock
		mustAppend(t, s, said("a", 2, "second"))
		require.Equal(t, "1", ask(t, s, "SELECT count(*) FROM passages"), "a commit indexes nothing")

		s = mustOpen(t, crashImage(t, s))
		time.Sleep(time.Second)
		require.Equal(t, "2", ask(t, s, "SELECT count(*) FROM passages"))
	})
}

func TestReplyIsFoundAtEveryStageAndThenErasedWhole(t *testing.T) {
	t.Parallel()
	s, random := mustOpen(t, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	var words strings.Builder
	for i := range 700 {
		fmt.Fprintf(&words, "word%03d ", i)
	}
	text := words.String()
	for seq, end := uint64(1), 0; end < len(text); seq++ {
		b, start := batch("a", seq, seq), end
		end = min(len(text), start+16+random.IntN(400))
		b.Events[0].GetAgentMessage().Text = text[start:end]
		mustAppend(t, s, b)
		words := strings.Fields(text[:end])
		require.Len(t, found(t, s, words[0]+" "+words[len(words)-2]+" "+words[len(words)-1]), 1, "at byte %d", end)
	}

	require.NoError(t, s.Delete(t.Context(), "a", 0))
	require.NoError(t, s.erasing.run(t.Context()))
	mustExec(t, s, "CREATE VIRTUAL TABLE terms USING fts5vocab (passage_index, instance)")
	require.Equal(t, "0", ask(t, s, "SELECT count(*) FROM terms"))
	require.Equal(t, "ok", ask(t, s, "PRAGMA integrity_check"))
}

func TestDamagedEventHidesNoOtherFromSearch(t *testing.T) {
	t.Parallel()
	s := mustOpen(t, t.TempDir())
	mustAppend(t, s, said("a", 1, "text one"), said("a", 2, "text two"), said("a", 3, "text three"), said("b", 1, "text"))
	mustExec(t, s, "UPDATE events SET data = substr(data, 2) WHERE first_seq = 2")
	require.Len(t, found(t, s, "text"), 3)
}

func TestSearchFailsWhileTheIndexCannotBeWritten(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		s := mustOpen(t, t.TempDir())
		var words []string
		for i := range 1000 {
			words = append(words, fmt.Sprint(i))
		}
		mustAppend(t, s, said("a", 1, strings.Join(words, " ")))
		mustExec(t, s, "PRAGMA max_page_count = 1")
		_, err := s.Search(t.Context(), &messages.SearchRequest{Query: "999"})
		require.ErrorContains(t, err, "free some disk space")

		mustExec(t, s, "PRAGMA max_page_count = 1000000")
		require.Len(t, found(t, s, "0 999"), 1)
	})
}

func TestFormat1GainsStatesSearchAndAFeed(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	old, err := open(t.Context(), dir, migrations()[:1])
	require.NoError(t, err)
	labels := map[string]string{"k": "v"}
	idle, waiting := said("idle", 1, "an old message"), batch("waiting", 1, 2)
	idle.Info.Labels, waiting.Info.Labels = labels, labels
	waiting.Info.Requests = []*messages.PermissionRequested{{Id: 2}}
	createInFormat1(t, old, idle, waiting, batch("damaged", 1, 1))
	mustExec(t, old, "UPDATE entries SET info = x'00' WHERE session = 3")
	require.NoError(t, old.Close())

	s := mustOpen(t, dir)
	requireOnly := func(id string, state messages.SessionState, labels map[string]string) {
		list, err := s.ListState(t.Context(), store.Query{Labels: labels}, state)
		require.NoError(t, err)
		require.Len(t, list, 1)
		require.Equal(t, id, list[0].GetId())
	}
	requireOnly("idle", messages.SessionState_SESSION_STATE_PARKED, nil)
	requireOnly("waiting", messages.SessionState_SESSION_STATE_ASKING, labels)
	requireOnly("damaged", messages.SessionState_SESSION_STATE_FAILED, nil)
	require.Equal(t, "an old message", found(t, s, "old")[0].GetItem().GetText())

	start, same := cursor(t, s), batch("waiting", 3, 3)
	same.Info = waiting.Info
	mustAppend(t, s, same, batch("new", 1, 1))
	requireChanges(t, s, start, "new")
}
