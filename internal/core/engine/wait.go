package engine

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// errNoListener ends a stream whose caller wants no more of it.
var errNoListener = errors.New("the caller has left")

// Wait ends once a run has ended, or once the session has none. Its responses are empty heartbeats, but for the last.
func (e *Reader) Wait(ctx context.Context, request *messages.WaitRequest) iter.Seq2[*messages.WaitResponse, error] {
	return func(yield func(*messages.WaitResponse, error) bool) {
		w := &waiter{Reader: e, pulse: e.newPulse(ctx), heartbeat: func() bool { return yield(&messages.WaitResponse{}, nil) }}
		defer w.pulse.stop()
		switch response, err := w.wait(ctx, request); {
		case err == nil:
			yield(response, nil)
		case !errors.Is(err, errNoListener):
			yield(nil, e.StoreError(ctx, err, request.GetSession()))
		}
	}
}

// waiter is one call of Wait. It reads only the log and the index, so it wakes no session.
type waiter struct {
	*Reader
	pulse     *pulse
	heartbeat func() bool
}

func (w *waiter) wait(ctx context.Context, request *messages.WaitRequest) (*messages.WaitResponse, error) {
	info, err := w.Find(ctx, request.GetSession())
	if err != nil {
		return nil, err
	}
	run := request.GetRun()
	switch {
	case run > info.GetLastSeq():
		return nil, fault.NoRun(info.GetName(), run)
	case run != 0:
	case len(info.GetRuns()) > 0:
		run, err = w.lastToEnd(ctx, info)
	default:
		run, err = w.lastEnded(ctx, info)
	}
	response := &messages.WaitResponse{Session: info.GetId(), Name: info.GetName()}
	if err != nil || run == 0 {
		return response, err
	}
	return response, w.report(ctx, info, run, response)
}

// follow gives a log's events after one, and waits for new ones while more are wanted.
func (w *waiter) follow(ctx context.Context, session string, after uint64, note func(*messages.Event) (more bool)) error {
	c := &cursor{store: w.Store, session: session, after: after, live: w.Feed.Subscribe(session, true), pulse: w.pulse}
	defer c.live.Close()
	for {
		events, err := c.next(ctx)
		if err != nil || slices.ContainsFunc(events, func(e *messages.Event) bool { return !note(e) }) {
			return err
		}
		if !w.pulse.due() {
			continue
		}
		if w.pulse.reset(); !w.heartbeat() {
			return errNoListener
		}
	}
}

// lastToEnd waits until the session has no run, and returns the one whose end left it so.
func (w *waiter) lastToEnd(ctx context.Context, info *messages.SessionInfo) (last uint64, _ error) {
	open := map[uint64]bool{}
	for _, run := range info.GetRuns() {
		open[run.GetId()] = true
	}
	err := w.follow(ctx, info.GetId(), info.GetLastSeq(), func(e *messages.Event) bool {
		if queuesRun(e) {
			open[e.GetRun()] = true
		} else if e.GetRunEnded() != nil {
			last = e.GetRun()
			delete(open, last)
		}
		return len(open) > 0
	})
	return last, err
}

// lastEnded returns the run that ended last and is not rewound, or zero. The entry's LastRun
// will not do: it leaves out a run that failed in the queue, and old entries lack it.
func (w *waiter) lastEnded(ctx context.Context, info *messages.SessionInfo) (uint64, error) {
	for through := info.GetLastSeq(); through > 0; {
		events, err := w.Store.Read(ctx, info.GetId(), store.Range{Through: through, Bytes: scanBytes, Backward: true})
		if err != nil || len(events) == 0 {
			return 0, err
		}
		for _, stored := range slices.Backward(events) {
			if stored.GetRunEnded() != nil && !state.TakenBack(info.GetRewinds(), stored) {
				return stored.GetRun(), nil
			}
		}
		through = events[0].GetSeq() - 1
	}
	return 0, nil
}

// report waits for a run's end, and fills in how it went.
func (w *waiter) report(ctx context.Context, info *messages.SessionInfo, run uint64, response *messages.WaitResponse) error {
	var (
		reply work.Reply
		last  *messages.Event
	)
	err := w.follow(ctx, info.GetId(), run-1, func(e *messages.Event) bool {
		if e.GetSeq() == run && queuesRun(e) {
			response.Run = summaryOf(e)
		}
		if e.GetRun() == run {
			reply.Note(e)
			last = e
		}
		return response.Run != nil && last.GetRunEnded() == nil
	})
	if err != nil {
		return err
	}
	if response.Run == nil {
		return fault.NoRun(info.GetName(), run)
	}
	noteEnd(response.Run, last)
	response.Final = cmp.Or(last.GetRunEnded().GetResult(), reply.Final())
	// The answer is whole without what follows, so a session that has been deleted since is no error.
	if now, err := w.Find(ctx, info.GetId()); err == nil {
		if response.Name = now.GetName(); filesFollow(now, response.Run) {
			return w.scan(ctx, now, last.GetSeq(), func(e *messages.Event) bool { return !noteFiles(response.Run, e) })
		}
	}
	return nil
}
