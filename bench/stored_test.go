//go:build linux

package bench

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/handoff"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
)

// turnEvents is the length of a turn in a stored log. One turn more than fills a handoff.
const turnEvents = 1000

// storedLog is a store with one session, and the times of what was done with it.
type storedLog struct {
	dir, id         string
	wakes, handoffs samples
}

func measureWake(t *testing.T, to *table, scale int) {
	length := size(3000, 1_000_000*scale)
	short, long := writeLog(t, turnEvents), writeLog(t, length)
	for range size(1, 51) {
		for _, log := range []*storedLog{short, long} {
			log.wake(t)
			log.handOff(t)
		}
	}
	compare := func(work string, long, short samples) {
		to.atMost(2, ratio(long.median(), short.median()), fmt.Sprintf("%s a session of %s events", work, whole(length)),
			millis(long.median()), fmt.Sprintf("of %s events %s", whole(turnEvents), millis(short.median())))
	}
	compare("waking", long.wakes, short.wakes)
	compare("building the handoff of", long.handoffs, short.handoffs)
}

func writeLog(t *testing.T, events int) *storedLog {
	dir := t.TempDir()
	h := open(t, dir)
	defer h.close()
	s := h.session(inProcess)
	for range events / turnEvents {
		require.NoError(t, follow(t.Context(), s, fmt.Sprint("work ", turnEvents), func(*messages.Event) {}))
	}
	return &storedLog{dir: dir, id: s.ID()}
}

// wake times the first call that needs the session's actor, in a new runtime.
func (l *storedLog) wake(t *testing.T) {
	h := open(t, l.dir)
	defer h.close()
	s, err := h.Session(t.Context(), l.id)
	require.NoError(t, err)
	l.wakes.time(func() { err = s.Stop(t.Context()) })
	require.NoError(t, err)
}

// handOff calls the builder as a run does. A whole run would add its handoff to the log.
func (l *storedLog) handOff(t *testing.T) {
	db, ctx := openStore(t, l.dir), t.Context()
	defer func() { require.NoError(t, db.Close()) }()
	read := func(ctx context.Context, r store.Range) ([]*messages.Event, error) { return db.Read(ctx, l.id, r) }
	claim, err := db.Claim(ctx, l.id)
	require.NoError(t, err)
	folded := state.FromCheckpoint(claim.Checkpoint)
	for folded.GetSeq() < claim.LastSeq {
		events, err := read(ctx, store.Range{After: folded.GetSeq()})
		require.NoError(t, err)
		folded = folded.With(events...)
	}
	request := handoff.Request{
		From: folded.GetTranscript().GetFirst(), Through: claim.LastSeq, Transcript: folded.GetTranscript(),
		Budget: limits.Limits{}.OrDefault().HandoffBytes,
	}
	var built *messages.HandoffRecorded
	l.handoffs.time(func() { built, err = handoff.Build(ctx, read, request) })
	require.NoError(t, err)
	require.NotZero(t, built.GetOmitted(), "both handoffs must be full, to be compared")
}

func measureStart(t *testing.T, to *table, scale int) {
	counts := []int{size(2, 100), size(20, 100_000*scale)}
	dirs := []string{writeSessions(t, counts[0]), writeSessions(t, counts[1])}
	var starts, lists [2]samples
	var started, listed [2]float64
	for range size(1, 15) {
		for i, dir := range dirs {
			got := probe(t, question{Dir: dir})
			starts[i], lists[i] = append(starts[i], got.Start), append(lists[i], got.List)
			started[i], listed[i] = max(started[i], got.Started), max(listed[i], got.Listed)
		}
	}
	many, few := whole(counts[1])+" stored sessions", "with "+whole(counts[0])+": "
	compare := func(work, after string, took [2]samples, memory [2]float64) {
		to.atMost(2, ratio(took[1].median(), took[0].median()), work+many, millis(took[1].median()), few+millis(took[0].median()))
		to.atMost(2, memory[1]/memory[0], "the process's memory after "+after, kilobytes(memory[1]), few+kilobytes(memory[0]))
	}
	compare("starting with ", "that start", starts, started)
	compare("a page of `list`, of ", "that page", lists, listed)
}

// writeSessions stores one session through a runtime, and copies it under other ids and names.
func writeSessions(t *testing.T, count int) string {
	dir, ctx := t.TempDir(), t.Context()
	h := open(t, dir)
	first := h.session(inProcess).ID()
	h.close()
	db := openStore(t, dir)
	defer func() { require.NoError(t, db.Close()) }()
	events, err := db.Read(ctx, first, store.Range{})
	require.NoError(t, err)
	info, err := db.Find(ctx, first)
	require.NoError(t, err)

	for left := count - 1; left > 0; {
		group := make([]store.Batch, min(left, 20_000))
		for i := range group {
			id, created, entry := uuid.NewString(), proto.CloneOf(events[0]), proto.CloneOf(info)
			created.GetSessionCreated().Id, created.GetSessionCreated().Name, entry.Id, entry.Name = id, id, id, id
			group[i] = store.Batch{Session: id, Epoch: 1, Info: entry, Events: append([]*messages.Event{created}, events[1:]...)}
		}
		require.NoError(t, errors.Join(db.Append(ctx, group)...))
		left -= len(group)
	}
	return dir
}

func openStore(t *testing.T, dir string) *sqlite.Store {
	db, err := sqlite.Open(t.Context(), dir)
	require.NoError(t, err)
	return db
}
