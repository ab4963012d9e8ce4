package cluster

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// pause sleeps, and reports whether the context is still live. A signal on wake, which may be nil, ends the sleep early.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-wake:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// retry calls try, with pauses that double, until it returns nil or a [backoff.Permanent] error, or the context ends.
func retry[T any](ctx context.Context, first time.Duration, try func() (T, error)) (T, error) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: first, Multiplier: 2, MaxInterval: pollMembers}
	return backoff.Retry(ctx, try, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// either returns a context that also ends with another.
func either(ctx, other context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return ctx, func() { stop(); cancel() }
}

func within[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return call(ctx)
}
