package telemetry

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/store"
)

// watched is a store whose writes are reported.
type watched struct {
	optional.Wrapper
	t *Telemetry
}

func (w *watched) Append(ctx context.Context, batches []store.Batch) []error {
	start := time.Now()
	errs := w.Store.Append(ctx, batches)
	w.t.metrics.commits.Observe(time.Since(start).Seconds())
	if len(errs) != len(batches) {
		return errs
	}
	var failed error
	events := 0
	for i, err := range errs {
		switch batch := &batches[i]; {
		case err == nil:
			events += len(batch.Events)
			w.t.committed(batch)
		case errors.Is(err, store.ErrFenced), errors.Is(err, store.ErrNotFound):
			w.t.forget(batch.Session)
		case !errors.Is(err, store.ErrNameTaken):
			failed = err
		}
	}
	w.t.metrics.events.Add(float64(events))
	if failed != nil {
		w.t.metrics.commitFailures.Inc()
		w.t.say(slog.LevelError, "a commit failed", slog.Any("error", failed))
	}
	return errs
}

func (w *watched) Delete(ctx context.Context, id string, epoch uint64) error {
	err := w.Store.Delete(ctx, id, epoch)
	if err == nil || errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrNotFound) {
		w.t.forget(id)
	}
	if err == nil {
		w.t.say(slog.LevelInfo, "session deleted", slog.String("session", id))
	}
	return err
}
