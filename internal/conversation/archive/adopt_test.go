package archive

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/handoff"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func adoption() Adoption {
	return Adoption{ID: "new", Now: time.Unix(1, 0), Limits: limits.Limits{}.OrDefault(), Validate: func(proto.Message) error { return nil }}
}

// adopted returns all that an import of a log would store.
func adopted(t *testing.T, a Adoption, events []*messages.Event) (batch store.Batch, _ error) {
	t.Helper()
	log := &Log{rewound: map[uint64]bool{}}
	defer log.Close()
	for _, e := range events {
		log.note(e)
		_, err := protodelim.MarshalTo(&log.spool, e)
		require.NoError(t, err)
	}
	in, err := a.Import(t.Context(), log)
	if err != nil {
		return batch, err
	}
	for page, err := range in.Pages {
		require.NoError(t, err)
		batch.Events = append(batch.Events, page...)
	}
	batch.Events, batch.Info = append(batch.Events, in.Ending...), in.Info
	require.True(t, proto.Equal(state.New().With(batch.Events...), state.FromCheckpoint(in.Checkpoint)), "the checkpoint is the stored log's")
	return batch, nil
}

// adopt returns why a log is refused. One that is taken must be at rest, and readable to its end.
func adopt(t *testing.T, log []*messages.Event) error {
	t.Helper()
	batch, err := adopted(t, adoption(), log)
	if err != nil {
		require.True(t, errors.Is(err, fault.Invalid) || errors.Is(err, fault.Limit), err)
		return err
	}
	folded := state.New().With(batch.Events...)
	require.False(t, folded.Unfinished())
	require.Empty(t, folded.GetRequests())
	read := func(_ context.Context, r store.Range) ([]*messages.Event, error) {
		end := uint64(len(batch.Events))
		if r.Through != 0 {
			end = min(end, r.Through)
		}
		return batch.Events[min(r.After, end):end], nil
	}
	_, err = transcript.History(t.Context(), read, 1000, "")
	require.NoError(t, err)
	_, err = handoff.Build(t.Context(), read, handoff.Request{
		From: folded.GetTranscript().GetFirst(), Through: folded.GetSeq(), Transcript: folded.GetTranscript(), Budget: 64_000,
	})
	require.NoError(t, err)
	_, err = adopted(t, adoption(), batch.Events)
	require.NoError(t, err, "it can be exported and imported again")
	return nil
}

// varied is the sample without its long stretch of like events.
func varied(t testing.TB) []*messages.Event {
	log := sample(t)
	return log[:slices.IndexFunc(log, func(e *messages.Event) bool { return e.GetUsage().GetUsed() == 1301 })]
}

func clone(log []*messages.Event) (copied []*messages.Event) {
	for _, event := range log {
		copied = append(copied, proto.CloneOf(event))
	}
	return copied
}

func TestALogCanBeImportedWhereverItEnds(t *testing.T) {
	log := varied(t)
	created := slices.IndexFunc(log, func(e *messages.Event) bool { return e.GetSessionForked() != nil })
	for end := range log {
		if err := adopt(t, clone(log[:end])); end > created {
			require.NoError(t, err, "%d events", end)
		} else {
			require.Error(t, err, "%d events", end)
		}
	}
}

func TestAnImpossibleLogIsRefusedOrHarmless(t *testing.T) {
	original, random, refused := varied(t), rand.New(rand.NewPCG(1, 1)), 0
	const tries = 600
	for range tries {
		log := clone(original)
		for range 1 + random.IntN(2) {
			a, b := log[random.IntN(len(log))], proto.CloneOf(original[random.IntN(len(log))])
			switch random.IntN(4) {
			case 0:
				a.Payload = b.GetPayload()
			case 1:
				a.Payload, a.Run, a.Attempt = b.GetPayload(), b.GetRun(), b.GetAttempt()
			case 2:
				a.Run = b.GetRun()
			default:
				a.Attempt = b.GetAttempt()
			}
		}
		if adopt(t, log) != nil {
			refused++
		}
	}
	require.Greater(t, refused, tries/4)
}

func TestAnEventPastTheLimitsIsRefused(t *testing.T) {
	a, log := adoption(), sample(t)
	a.Limits.PromptBytes, a.Limits.LineBytes = 1, 1
	log[slices.IndexFunc(log, func(e *messages.Event) bool { return e.GetAgentMessage() != nil })].GetAgentMessage().Text = strings.Repeat("x", 5<<20)
	_, err := adopted(t, a, log)
	require.ErrorIs(t, err, fault.Limit)
}

// FuzzImport seals what it is given, since the checksum would otherwise stop every change at the door.
func FuzzImport(f *testing.F) {
	log := varied(f)
	f.Add(bodyOf(written(f, log)))
	f.Add(bodyOf(written(f, log[:30])))
	f.Fuzz(func(t *testing.T, body string) {
		log, err := Read(strings.NewReader(sealed(body)), 1<<22)
		if err != nil {
			require.True(t, errors.Is(err, fault.Invalid) || errors.Is(err, fault.Limit), err)
			return
		}
		_ = adopt(t, log)
	})
}
