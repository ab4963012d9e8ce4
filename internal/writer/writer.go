// Package writer is the actor that commits the batches of many sessions at once.
// Whatever arrives during one commit goes into the next.
package writer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/mail"
	"github.com/agentruntime/agentruntime/internal/world"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// groupBytes bounds a commit, so that a quiet session waits behind little.
	groupBytes = 8 << 20
	// hangLimit ends a commit on a store that does not answer at all.
	hangLimit  = time.Minute
	firstPause = 20 * time.Millisecond
	lastPause  = 500 * time.Millisecond
)

// Props returns the writer's props.
func Props(w *world.World) *actor.Props {
	return w.Props(func() actor.Actor { return &writer{world: w} })
}

type writer struct {
	world   *world.World
	self    *actor.PID
	queue   []*job
	writing bool
}

type job struct {
	mail.Private
	append *mail.Append
	// deadline and pause are set from the first failure on.
	deadline time.Time
	pause    time.Duration
}

type written struct {
	mail.Private
	jobs []*job
	errs []error
}

func (w *writer) Receive(ctx actor.Context) {
	switch msg := ctx.Message().(type) {
	case *actor.Started:
		w.self = ctx.Self()
	case *mail.Append:
		w.queue = append(w.queue, &job{append: msg})
	case *job:
		w.queue = append(w.queue, msg)
	case *written:
		w.writing = false
		for i, j := range msg.jobs {
			w.finish(j, msg.errs[i])
		}
	case *mail.Close:
		// Any batch that is left is from a session that died, and nobody waits for it.
		ctx.Stop(w.self)
		msg.Done()
		return
	default:
		return
	}
	if !w.writing && len(w.queue) > 0 {
		w.write(w.takeGroup())
	}
}

func (w *writer) takeGroup() []*job {
	var group, rest []*job
	size, sessions := 0, make(map[string]bool, len(w.queue))
	for _, j := range w.queue {
		// A session has two batches here only if the first is from an actor that has since died.
		if size >= groupBytes || sessions[j.append.Batch.Session] {
			rest = append(rest, j)
			continue
		}
		group, size, sessions[j.append.Batch.Session] = append(group, j), size+j.append.Size, true
	}
	w.queue = rest
	return group
}

func (w *writer) write(group []*job) {
	w.writing = true
	batches := make([]store.Batch, len(group))
	for i, j := range group {
		batches[i] = j.append.Batch
	}
	world := w.world
	world.Go(w.self, func() mail.Message { return &written{jobs: group, errs: commit(world, batches)} })
}

func commit(w *world.World, batches []store.Batch) (errs []error) {
	ctx, cancel := context.WithTimeout(w.Context, hangLimit)
	defer cancel()
	err := w.Try(func() error {
		if errs = w.Store.Append(ctx, batches); len(errs) != len(batches) {
			return fmt.Errorf("the store gave %d results for %d batches", len(errs), len(batches))
		}
		return nil
	})
	if err != nil {
		errs = make([]error, len(batches))
		for i := range errs {
			errs[i] = err
		}
	}
	return errs
}

// finish answers, or tries again: a batch's sequence numbers make that safe.
func (w *writer) finish(j *job, err error) {
	if err != nil && !rejected(err) {
		now := w.world.Clock.Now()
		if j.deadline.IsZero() {
			j.deadline = now.Add(w.world.Limits.StoreRetry)
		}
		j.pause = min(max(firstPause, 2*j.pause), lastPause)
		if !now.Add(j.pause).After(j.deadline) {
			world, self := w.world, w.self
			world.Clock.AfterFunc(j.pause, func() { world.Send(self, j) })
			return
		}
	}
	w.world.Send(j.append.From, &mail.Appended{Err: err})
}

func rejected(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNameTaken) ||
		errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrSequence)
}
