package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// answering is a store that gives one answer to everything.
type answering struct {
	store.Store
	errs [1]error
}

func (a *answering) Append(context.Context, []store.Batch) []error { return a.errs[:] }
func (a *answering) Delete(context.Context, string, uint64) error  { return a.errs[0] }
func (a *answering) Count(context.Context) (int, error)            { return 7, a.errs[0] }

// bare is telemetry with no runtime above it.
type bare struct {
	*Host
	*Telemetry
	inner   answering
	watched store.Store
	seq     uint64
}

func newBare(t testing.TB) *bare {
	b := &bare{Host: NewHost()}
	var err error
	b.Telemetry, err = New(b.Registry, b.Provider, b.Logger)
	require.NoError(t, err)
	b.watched = b.Store(&b.inner)
	return b
}

func (b *bare) append(unfinished bool, payloads ...proto.Message) error {
	events := event.In(5, 1, event.List(payloads...))
	for _, e := range events {
		b.seq++
		e.Seq = b.seq
	}
	return b.watched.Append(context.Background(), []store.Batch{{Session: "s", Events: events, Unfinished: unfinished}})[0]
}

func (b *bare) beginRun(t *testing.T) {
	b.seq = 5
	require.NoError(t, b.append(true, &messages.RunStarted{}, &messages.AttemptStarted{}))
}

var completed = &messages.RunEnded{Status: messages.RunStatus_RUN_STATUS_COMPLETED}

func TestNothingConfiguredLeavesTheStoreAlone(t *testing.T) {
	for _, logger := range []*slog.Logger{nil, slog.New(slog.DiscardHandler)} {
		tel, err := New(nil, nil, logger)
		require.NoError(t, err)
		inner := &answering{}
		assert.Same(t, inner, tel.Store(inner))
		tel.AgentStarted()()
		tel.Close()
	}
}

func TestEverySeriesIsThereAtZero(t *testing.T) {
	b := newBare(t)
	assert.Equal(t, map[string]int{
		"sessions": 7, "live_processes": 0, "restore_failures_total": 0, "events_total": 0,
		"commit_duration_seconds": 0, "commit_failures_total": 0,
		"runs_total completed": 0, "runs_total failed": 0, "runs_total interrupted": 0, "runs_total cancelled": 0,
		"transfers_total resume_failed": 0, "transfers_total delivery_uncertain": 0, "transfers_total context_exhausted": 0,
		"transfers_total switch": 0, "transfers_total usage_limit": 0, "transfers_total fork": 0,
	}, b.Metrics(t))
	problems, err := testutil.GatherAndLint(b.Registry)
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestOnlyWhatIsCommittedCounts(t *testing.T) {
	b := newBare(t)
	b.beginRun(t)
	b.inner.errs[0] = errors.New("the disk is full")
	require.Error(t, b.append(false, completed))

	failing := b.Metrics(t)
	assert.Zero(t, failing["runs_total completed"])
	assert.Equal(t, 1, failing["commit_failures_total"])
	assert.NotContains(t, failing, "sessions", "a store that cannot count takes only its own series out")
	assert.Empty(t, b.Spans.Ended())

	b.inner.errs[0] = nil
	require.NoError(t, b.append(false, &messages.AttemptEnded{}, completed))
	assert.Equal(t, 1, b.Metrics(t)["runs_total completed"])
	assert.Len(t, b.Spans.Ended(), 2)
	assert.Empty(t, b.sessions)
}

func TestSessionThatLeavesMidRunLeavesNothingOpen(t *testing.T) {
	for name, leave := range map[string]func(*bare){
		"deleted":   func(b *bare) { _ = b.watched.Delete(t.Context(), "s", 1) },
		"fenced":    func(b *bare) { b.inner.errs[0] = store.ErrFenced; _ = b.append(false, completed) },
		"not found": func(b *bare) { b.inner.errs[0] = store.ErrNotFound; _ = b.append(false, completed) },
		"closed":    func(b *bare) { b.Close(); _ = b.append(true, &messages.RunStarted{}) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBare(t)
			b.beginRun(t)
			leave(b)
			assert.Empty(t, b.sessions)
			assert.Len(t, b.Spans.Started(), 2)
			require.Len(t, b.Spans.Ended(), 2)
			assert.Equal(t, true, Attribute(b.Spans.Ended()[1], abandonedKey))
		})
	}
}

func TestTwoRuntimesShareARegistryOnlyWithALabel(t *testing.T) {
	first := newBare(t)
	_, err := New(first.Registry, nil, nil)
	require.ErrorIs(t, err, fault.Invalid)
	require.ErrorContains(t, err, "WrapRegistererWith")

	first.Close()
	assert.Empty(t, first.Metrics(t))
	second, err := New(first.Registry, nil, nil)
	require.NoError(t, err)
	first.Close()
	assert.Contains(t, first.Metrics(t), "live_processes", "closing twice must not take the next runtime's metrics")
	second.Close()

	shared := NewHost()
	for _, name := range []string{"a", "b"} {
		tel, err := New(prometheus.WrapRegistererWith(prometheus.Labels{"runtime": name}, shared.Registry), nil, nil)
		require.NoError(t, err)
		ended := tel.AgentStarted()
		tel.AgentStarted()
		ended()
		ended()
		if name == "b" {
			assert.Equal(t, 1, shared.Metrics(t)["live_processes b"])
			tel.Close()
		}
	}
	assert.Equal(t, 1, shared.Metrics(t)["live_processes a"])
	assert.NotContains(t, shared.Metrics(t), "live_processes b")
}

type panicking struct{}

func (panicking) Write([]byte) (int, error) { panic("the host's log is broken") }

func TestPanicInTheHostsLoggerFailsNoWrite(t *testing.T) {
	b := newBare(t)
	b.logger = slog.New(slog.NewTextHandler(panicking{}, nil))
	b.beginRun(t)
	require.NoError(t, b.append(false, completed))
	require.NoError(t, b.watched.Delete(t.Context(), "s", 1))
	assert.Equal(t, 1, b.Metrics(t)["runs_total completed"])
}

// BenchmarkStreamedBatch measures what is added to the commit of 50 pieces of a reply.
func BenchmarkStreamedBatch(b *testing.B) {
	watched := newBare(b).watched
	batches := []store.Batch{{Session: "s", Unfinished: true}}
	for range 50 {
		batches[0].Events = append(batches[0].Events, &messages.Event{Payload: &messages.Event_AgentMessage{}})
	}
	b.ReportAllocs()
	for b.Loop() {
		watched.Append(context.Background(), batches)
	}
}

func TestARunThatCarriesOnFromAnotherRuntimeGetsSpansAndIsCountedOnce(t *testing.T) {
	b := newBare(t)
	b.seq = 20
	require.NoError(t, b.append(true, &messages.AttemptEnded{}, &messages.CheckEnded{Check: "secret", Output: "secret"}, &messages.RunWaiting{}))
	require.NoError(t, b.append(true, &messages.AttemptStarted{}))
	require.NoError(t, b.append(false, &messages.AttemptEnded{}, &messages.RunEnded{
		Status: messages.RunStatus_RUN_STATUS_COMPLETED, Tokens: &messages.TokenCounts{Input: 1},
		Spend: &messages.Spend{Tokens: &messages.TokenCounts{Input: 30}, Cost: 0.5},
	}))

	runs, attempts := b.Ended("agentruntime.run"), b.Ended("agentruntime.attempt")
	require.Len(t, runs, 1)
	require.Len(t, attempts, 1)
	assert.Equal(t, runs[0].SpanContext(), attempts[0].Parent())
	assert.Equal(t, []any{true, int64(30), 0.5}, []any{Attribute(runs[0], resumedKey), Attribute(runs[0], inputKey), Attribute(runs[0], costKey)})
	require.Len(t, runs[0].Events(), 2)
	assert.Equal(t, "waiting for children", runs[0].Events()[1].Name)
	assert.NotContains(t, fmt.Sprint(runs[0].Events(), b.Log()), "secret")
	assert.Equal(t, 1, b.Metrics(t)["runs_total completed"])
	assert.Empty(t, b.sessions)
}

func TestTheOptionalInterfacesAreFoundBehindTheWatchedStore(t *testing.T) {
	b := newBare(t)
	keeping := &struct {
		store.Store
		store.Keeper
	}{}
	found, err := optional.Of[store.Keeper](b.Store(keeping))
	require.NoError(t, err)
	assert.Same(t, keeping, found)
	_, err = optional.Of[store.Feeder](b.Store(keeping))
	assert.ErrorContains(t, err, "store.Feeder")
}
