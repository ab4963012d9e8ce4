package storetest

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func (s *suite) cursor(feed store.Feeder) string {
	s.Helper()
	cursor, err := feed.Cursor(s.Context())
	require.NoError(s, err)
	require.NotEmpty(s, cursor)
	return cursor
}

// changes waits for so many changes, and asks for three at a time.
func (s *suite) changes(feed store.Feeder, cursor string, count int) (all []store.Change) {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	for len(all) < count {
		page, err := feed.Changes(ctx, cursor, 3)
		require.NoError(s, err, "after %v", lines(all))
		require.NotEmpty(s, page)
		require.LessOrEqual(s, len(page), 3)
		all, cursor = append(all, page...), page[len(page)-1].Cursor
	}
	return all
}

func lines(changes []store.Change) (lines []string) {
	for _, c := range changes {
		line := fmt.Sprint(c.Kind, " ", c.Session.GetId(), " ", c.Session.GetName(), " ", c.OldLabels, " ", c.Session.GetLabels())
		if c.Kind != messages.ChangeKind_CHANGE_KIND_DELETED {
			line += " " + c.Session.GetState().String()
		}
		lines = append(lines, strings.NewReplacer("CHANGE_KIND_", "", "SESSION_STATE_", "", "map", "").Replace(line))
	}
	return lines
}

func feedKeepsEveryChangeInOrder(s *suite, feed store.Feeder) {
	start := s.cursor(feed)
	s.create("a", nil)
	s.create("b", nil)
	run := s.entering("a", running)
	s.append(run)

	// None of these is a change: a retry, text, usage, a claim, and batches that are rejected.
	s.append(run)
	s.say("a", piece("some text"))
	usage := s.entering("a", running)
	usage.Info.Usage = &messages.Usage{}
	s.append(usage)
	epoch := s.claim("b").Epoch
	require.ErrorIs(s, s.try(s.entering("b", running)), store.ErrFenced)
	require.ErrorIs(s, s.try(creation("c", "a", 1)), store.ErrNameTaken)

	queued := s.entering("a", running)
	queued.Info.Runs = []*messages.RunInfo{{Id: 2}, {Id: 5}}
	s.append(queued)
	for id := range uint64(2) {
		ask := s.entering("a", asking)
		ask.Info.Requests = []*messages.PermissionRequested{{Id: id + 1}}
		s.append(ask)
	}
	s.append(s.entering("a", parked))
	require.NoError(s, s.store.Delete(s.Context(), "b", epoch))

	want := []string{
		"CREATED a a [] [] PARKED", "CREATED b b [] [] PARKED", "CHANGED a a [] [] RUNNING", "CHANGED a a [] [] RUNNING",
		"CHANGED a a [] [] ASKING", "CHANGED a a [] [] ASKING", "CHANGED a a [] [] PARKED", "DELETED b b [] []",
	}
	all := s.changes(feed, start, len(want))
	require.Equal(s, want, lines(all))
	for i, change := range all[:len(all)-1] {
		require.Equal(s, want[i+1:], lines(s.changes(feed, change.Cursor, len(want)-i-1)))
	}
	end := s.cursor(feed)
	s.create("c", nil)
	require.Equal(s, []string{"CREATED c c [] [] PARKED"}, lines(s.changes(feed, end, 1)))
}

func feedHasOldAndNewNamesAndLabels(s *suite, feed store.Feeder) {
	start := s.cursor(feed)
	s.create("a", map[string]string{"k": `"é\`})
	want := []string{`CREATED a a [] [k:"é\] PARKED`, `DELETED a a [k:"é\] [k:"é\]`}
	if _, ok := s.store.(store.Indexer); ok {
		s.append(s.renaming("a", "new"))
		s.append(s.relabelling("a", nil))
		s.append(s.relabelling("a", map[string]string{"k": "2"}))
		want = []string{
			want[0], `CHANGED a new [k:"é\] [k:"é\] PARKED`, `CHANGED a new [k:"é\] [] PARKED`,
			"CHANGED a new [] [k:2] PARKED", "DELETED a new [k:2] [k:2]",
		}
	}
	require.NoError(s, s.store.Delete(s.Context(), "a", firstEpoch))

	require.Equal(s, want, lines(s.changes(feed, start, len(want))))
}

func feedWaitsAndMissesNothing(s *suite, feed store.Feeder) {
	start := s.cursor(feed)
	ctx, cancel := context.WithCancel(s.Context())
	go cancel()
	_, err := feed.Changes(ctx, start, 1)
	require.ErrorIs(s, err, context.Canceled)

	const writers, each = 4, 20
	var writing sync.WaitGroup
	defer writing.Wait()
	for w := range writers {
		writing.Go(func() {
			for i := range each {
				id := fmt.Sprint(w, "-", i)
				assert.NoError(s, s.store.Append(s.Context(), []store.Batch{creation(id, id, 1)})[0])
			}
		})
	}
	seen := map[byte]int{}
	for _, change := range s.changes(feed, start, writers*each) {
		id := change.Session.GetId()
		require.Equal(s, fmt.Sprint(id[:2], seen[id[0]]), id)
		seen[id[0]]++
	}
}

func feedRefusesOtherCursors(s *suite, feed store.Feeder) {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	defer cancel()
	for _, cursor := range []string{"", "nonsense", "-1", "\x00", "'", strings.Repeat("9", 99)} {
		_, err := feed.Changes(ctx, cursor, 1)
		require.ErrorIs(s, err, store.ErrCursor, "%q", cursor)
	}
}
