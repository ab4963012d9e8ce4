//go:build linux

package bench

import (
	"iter"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
)

var soughtLabels = map[string]string{"tenant": "sought"}

// haystack is a runtime in which the same few sessions are sought among many or few others.
// Only they are ready, have the label and have the word "needle". All have the word "text".
type haystack struct {
	host
	sought []*agentruntime.Session
}

func measureFinding(t *testing.T, to *table, scale int) {
	counts, sought := []int{size(3, 100), size(20, 100_000*scale)}, size(2, 20)
	stacks := []haystack{newHaystack(t, counts[0], sought), newHaystack(t, counts[1], sought)}
	for _, c := range []struct {
		work string
		time func(haystack, *samples)
	}{
		{"the feed's first " + whole(sought) + " sessions by label, of ", haystack.openFeed},
		{"a change, from its command to the feed, with ", haystack.hearChange},
		{"`list --state` with " + whole(sought) + " results, of ", haystack.listState},
		{"`search` for a rare and a common word, with " + whole(sought) + " results, in ", haystack.search},
	} {
		var took [2]samples
		for range size(1, 101) {
			for i, stack := range stacks {
				c.time(stack, &took[i])
			}
		}
		to.atMost(2, ratio(took[1].median(), took[0].median()), c.work+whole(counts[1])+" stored sessions",
			millis(took[1].median()), "with "+whole(counts[0])+": "+millis(took[0].median()))
	}
}

func newHaystack(t *testing.T, count, sought int) haystack {
	h := haystack{host: open(t, writeSessions(t, count-sought))}
	for range sought {
		s, err := h.NewSession(t.Context(), agentruntime.SessionOptions{Agent: inProcess, Cwd: os.TempDir(), Labels: soughtLabels})
		require.NoError(t, err)
		run, err := s.Prompt(t.Context(), agentruntime.Text("the needle"), agentruntime.Text("text 1"))
		require.NoError(t, err)
		_, err = run.Wait(t.Context())
		require.NoError(t, err)
		h.sought = append(h.sought, s)
	}
	// The index takes the sessions in order, and these came last.
	for deadline := time.Now().Add(size(time.Minute, time.Hour)); h.matches() < sought; time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "the search index has not caught up")
	}
	return h
}

func (h haystack) matches() int {
	found, err := h.Do(h.t.Context(), &messages.SearchRequest{Query: "needle text"})
	require.NoError(h.t, err)
	return len(found.(*messages.SearchResponse).GetMatches())
}

func (h haystack) search(took *samples) {
	took.time(func() { require.Equal(h.t, len(h.sought), h.matches()) })
}

func (h haystack) listState(took *samples) {
	took.time(func() {
		found, err := h.Do(h.t.Context(), &messages.ListSessionsRequest{State: messages.SessionState_SESSION_STATE_READY})
		require.NoError(h.t, err)
		require.Len(h.t, found.(*messages.ListSessionsResponse).GetSessions(), len(h.sought))
	})
}

// feed returns the feed of the sought sessions, once it has given each of them.
func (h haystack) feed() (next func() []*messages.SessionChange, stop func()) {
	pull, stop := iter.Pull2(h.WatchSessions(h.t.Context(), &messages.WatchSessionsRequest{Labels: soughtLabels}))
	next = func() []*messages.SessionChange {
		response, err, _ := pull()
		require.NoError(h.t, err)
		return response.GetChanges()
	}
	require.Len(h.t, next(), len(h.sought))
	return next, stop
}

func (h haystack) openFeed(took *samples) {
	took.time(func() {
		_, stop := h.feed()
		stop()
	})
}

func (h haystack) hearChange(took *samples) {
	next, stop := h.feed()
	defer stop()
	took.time(func() {
		_, err := h.Do(h.t.Context(), &messages.SetRequest{Session: h.sought[0].ID(), Labels: map[string]string{"round": strconv.Itoa(len(*took))}})
		require.NoError(h.t, err)
		require.Len(h.t, next(), 1)
	})
}
