package agentruntime_test

import (
	"bytes"
	"context"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
	"github.com/agentruntime/agentruntime/store/sqlite"
	"github.com/agentruntime/agentruntime/testkit"
)

// largeExport streams the export of a real session, with so many MiB of thoughts after its end.
func largeExport(t *testing.T, mib int) (_ io.Reader, events int) {
	t.Helper()
	log, err := archive.Read(bytes.NewReader(exported(t, liveSession(testkit.New(t)).Session)), archive.MaxBytes)
	require.NoError(t, err)
	thought := &messages.Event_AgentThought{AgentThought: &messages.AgentMessage{Text: strings.Repeat("x", 64<<10)}}
	for range 16 * mib {
		log = append(log, &messages.Event{Seq: uint64(len(log) + 1), Time: log[0].GetTime(), Payload: thought})
	}
	r, w := io.Pipe()
	t.Cleanup(func() { _ = r.Close() })
	go func() {
		_ = w.CloseWithError(archive.Write(w, func(yield func(*messages.Event, error) bool) {
			for _, e := range log {
				if !yield(e, nil) {
					return
				}
			}
		}))
	}()
	return r, len(log)
}

// watchedStore embeds the SQLite store as a host may, and so counts on seeing every event in its own Append.
type watchedStore struct {
	*sqlite.Store
	see func(store.Batch)
}

func (s watchedStore) Append(ctx context.Context, batches []store.Batch) []error {
	for _, batch := range batches {
		s.see(batch)
	}
	return s.Store.Append(ctx, batches)
}

func watchAppends(t *testing.T, see func(store.Batch)) watchedStore {
	t.Helper()
	db := openStore(t)
	return watchedStore{db, see}
}

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func TestALargeImportIsStoredInSmallCommitsFromLittleMemory(t *testing.T) {
	const mib = 16
	file, events := largeExport(t, mib)
	var drafted, largest, heap int
	folder := t.TempDir()
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.WorkspaceDir, c.Store = folder, watchAppends(t, func(batch store.Batch) {
			if batch.Draft == "" {
				return
			}
			if drafted, largest = drafted+len(batch.Events), max(largest, event.Size(batch.Events)); batch.Info != nil {
				heap = max(heap, liveHeap())
			}
		})
	})
	before := liveHeap()

	s, err := k.Runtime.Import(t.Context(), file, agentruntime.ImportOptions{Check: func(context.Context, *messages.SessionInfo) error {
		heap = liveHeap()
		return nil
	}})

	require.NoError(t, err)
	require.Greater(t, drafted, events)
	require.Less(t, largest, 1200<<10)
	require.Less(t, heap-before, mib<<20*3/4)
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Empty(t, left)
	require.Len(t, storedEvents(t, k.Runtime, s), drafted)
	k.Agent.Next(testkit.NewSession, testkit.UseID("elsewhere"))
	require.Equal(t, chosen+" #apple", k.Probe(s).Prompt("go on").RequireCompleted())
}

func TestALargeImportHoldsUpNobodyAndIsUnseenUntilItsEnd(t *testing.T) {
	file, _ := largeExport(t, 2)
	k := testkit.New(t)
	other := liveSession(k)
	last, rt := k.Store.Hold(&messages.SessionImported{}), k.Runtime
	wait := k.Go(func(ctx context.Context) error {
		_, err := rt.Import(ctx, file, agentruntime.ImportOptions{Name: "large"})
		return err
	})
	last.Reached()

	other.Prompt("go on").RequireCompleted()
	require.Len(t, collect(t, rt.List(t.Context(), nil)), 1)
	k.Crash()
	last.Release()

	require.Error(t, wait())
	require.Len(t, collect(t, k.Runtime.List(t.Context(), nil)), 1)
}

// discardingStore tells which drafts were discarded.
type discardingStore struct {
	watchedStore
	discarded *[]string
}

func (s discardingStore) Discard(ctx context.Context, draft string) error {
	*s.discarded = append(*s.discarded, draft)
	return s.watchedStore.Discard(ctx, draft)
}

func TestALargeImportThatFailsIsDiscardedAndItsKeyWorksAgain(t *testing.T) {
	stream, _ := largeExport(t, 2)
	file, err := io.ReadAll(stream)
	require.NoError(t, err)
	var draft string
	var discarded []string
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Store = discardingStore{watchAppends(t, func(batch store.Batch) { draft = batch.Draft }), &discarded}
	})
	try := func() (*agentruntime.Session, error) {
		return k.Runtime.Import(agentruntime.WithKey(k.Context(), "once"), bytes.NewReader(file), agentruntime.ImportOptions{})
	}

	k.Store.FailAppends(&messages.SessionImported{})
	requireCode(t, dropResult(try()), messages.FailureCode_FAILURE_CODE_STORE)
	require.Equal(t, []string{draft}, discarded)
	require.Empty(t, collect(t, k.Runtime.List(t.Context(), nil)))

	k.Store.Heal()
	k.Store.LoseAcks(&messages.SessionImported{})
	first, err := try()
	require.NoError(t, err)
	again, err := try()
	require.NoError(t, err)
	require.Equal(t, first.ID(), again.ID())
}

func TestAStoreWithNoDraftsGetsALargeImportAsOneBatch(t *testing.T) {
	file, events := largeExport(t, 2)
	var batches []store.Batch
	k := testkit.New(t, func(c *agentruntime.Config) {
		c.Store = struct{ store.Store }{watchAppends(t, func(batch store.Batch) { batches = append(batches, batch) })}
	})

	_, err := k.Runtime.Import(k.Context(), file, agentruntime.ImportOptions{})

	require.NoError(t, err)
	require.Len(t, batches, 1)
	require.Empty(t, batches[0].Draft)
	require.Greater(t, len(batches[0].Events), events)
}
