// Package writer is the actor that commits the batches of many sessions at once.
// Whatever arrives during one commit goes into the next.
package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// A batch of more than smallBytes is part of a flood. Each kind has groupBytes of a commit.
	smallBytes = 16 << 10
	groupBytes = 1 << 20
	// hangLimit ends a commit on a store that does not answer at all. A commit gets a second more for each MiB.
	hangLimit  = time.Minute
	firstPause = 20 * time.Millisecond
	lastPause  = 500 * time.Millisecond
)

// Props returns the writer's props.
func Props(d *deps.Deps) *actor.Props {
	return d.Props(func() actor.Actor { return &writer{deps: d} })
}

type writer struct {
	deps *deps.Deps
	self *actor.PID
	// small and large are the two queues.
	small, large []*job
	// writing is the group that is with the store, and behind are the messages that wait for it.
	writing []*job
	behind  []*mail.AwaitAgent
	// unanswered are out of the queue, and neither with the store nor answered yet.
	unanswered []*job
	// flooded says that the last commit had a large batch.
	flooded bool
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
		w.enqueue(&job{append: msg})
	case *job:
		w.enqueue(msg)
	case *mail.AwaitAgent:
		w.behind = append(w.behind, msg)
	case *written:
		w.writing, w.unanswered = nil, msg.jobs
		for i, j := range msg.jobs {
			w.finish(j, msg.errs[i])
			w.unanswered = msg.jobs[i+1:]
		}
		w.unanswered = nil
	case *mail.Close:
		// Any batch that is left is from a session that died, and nobody waits for it.
		ctx.Stop(w.self)
		msg.Done.Raise()
		return
	default:
		return
	}
	if w.passOn(); w.writing != nil {
		return
	}
	if group := w.takeGroup(); len(group) > 0 {
		w.write(group)
	}
}

func (w *writer) enqueue(j *job) {
	if j.append.Size <= smallBytes {
		w.small = append(w.small, j)
	} else {
		w.large = append(w.large, j)
	}
}

// Recover follows a panic. Every batch that is not with the store fails, and its session goes by the log as it finds it.
func (w *writer) Recover(message any, cause *messages.Failure) {
	for _, j := range slices.Concat(w.unanswered, w.small, w.large) {
		w.deps.Send(j.append.From, &mail.Appended{Err: cause})
	}
	w.unanswered, w.small, w.large = nil, nil, nil
	if msg, ok := message.(*mail.AwaitAgent); ok && !slices.Contains(w.behind, msg) {
		w.behind = append(w.behind, msg)
	}
	w.passOn()
}

// passOn keeps a dead actor's successor from starting while the commit that creates its log is with
// the store. It would find no log to claim, and so would neither fence that commit nor clean up after it.
func (w *writer) passOn() {
	w.behind = slices.DeleteFunc(w.behind, func(msg *mail.AwaitAgent) bool {
		creating := slices.ContainsFunc(w.writing, func(j *job) bool {
			return j.append.Batch.Session == msg.Session && j.append.Batch.Events[0].GetSeq() == 1
		})
		if !creating {
			w.deps.Send(w.deps.Admission, msg)
		}
		return !creating
	})
}

// abandoned reports whether a batch's actor has died. The next one goes by the log as it finds
// it, and may have deleted it since. Without such batches, a session has at most one here.
func (w *writer) abandoned(j *job) bool {
	_, alive := w.deps.System.ProcessRegistry.GetLocal(j.append.From.GetId())
	return !alive
}

// takeGroup takes small and large batches, each kind in its order. Small ones never wait for
// a queue of large ones, and have every other commit to themselves.
func (w *writer) takeGroup() []*job {
	group := w.take(&w.small, nil)
	small := len(group)
	if small == 0 || !w.flooded {
		group = w.take(&w.large, group)
	}
	if len(group) > 0 {
		w.flooded = len(group) > small
	}
	return group
}

// take adds a commit's worth from the front of a queue. It looks no further, as thousands may wait.
func (w *writer) take(queue *[]*job, group []*job) []*job {
	taken := 0
	for room := groupBytes; room > 0 && taken < len(*queue); taken++ {
		if j := (*queue)[taken]; !w.abandoned(j) {
			group, room = append(group, j), room-j.append.Size
		}
	}
	clear((*queue)[:taken])
	*queue = (*queue)[taken:]
	return group
}

func (w *writer) write(group []*job) {
	w.unanswered = group
	batches, limit := make([]store.Batch, len(group)), hangLimit
	for i, j := range group {
		batches[i], limit = j.append.Batch, limit+time.Duration(j.append.Size>>20)*time.Second
	}
	d := w.deps
	d.Go(w.self, func() mail.Message { return &written{jobs: group, errs: commit(d, batches, limit)} })
	w.writing, w.unanswered = group, nil
}

func commit(d *deps.Deps, batches []store.Batch, limit time.Duration) (errs []error) {
	ctx, cancel := context.WithTimeout(d.Context, limit)
	defer cancel()
	err := d.Try(func() error {
		if errs = d.Store.Append(ctx, batches); len(errs) != len(batches) {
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
		now := w.deps.Clock.Now()
		if j.deadline.IsZero() {
			j.deadline = now.Add(w.deps.Limits.StoreRetry)
		}
		j.pause = min(max(firstPause, 2*j.pause), lastPause)
		if !now.Add(j.pause).After(j.deadline) {
			d, self := w.deps, w.self
			d.Clock.AfterFunc(j.pause, func() { d.Send(self, j) })
			return
		}
	}
	w.deps.Send(j.append.From, &mail.Appended{Err: err})
}

func rejected(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrNameTaken) ||
		errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrSequence)
}
