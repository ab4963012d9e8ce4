package engine

import (
	"context"
	"iter"
	"math"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/feed"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Watch gives a session's events once and in order: from the store until it has
// caught up, then as they are published, and from the store again if it falls behind.
// A heartbeat, if the request asks for them, is a batch with no events.
func (e *Reader) Watch(ctx context.Context, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	return func(yield func([]*messages.Event, error) bool) {
		if err := e.watch(ctx, request, func(events []*messages.Event) bool { return yield(events, nil) }); err != nil {
			yield(nil, e.StoreError(ctx, err, request.GetSession()))
		}
	}
}

func (e *Reader) watch(ctx context.Context, request *messages.WatchRequest, yield func([]*messages.Event) bool) error {
	info, err := e.watched(ctx, request)
	if err != nil {
		return err
	}
	run := request.GetRun()
	if run > info.GetLastSeq() {
		return fault.NoRun(info.GetName(), run)
	}
	c := &cursor{store: e.Store, session: info.GetId(), after: request.GetAfter()}
	if c.after >= math.MaxInt64 {
		return fault.New(fault.Invalid, "no log can reach event %d", c.after)
	}
	if c.bounded = run == 0 && !request.GetFollow(); c.bounded {
		c.live, c.known = e.Feed.Open(info.GetId()), info.GetLastSeq()
	} else {
		c.live = e.Feed.Subscribe(info.GetId(), run != 0)
	}
	defer c.live.Close()
	if run != 0 {
		// The run's end must be seen even if it lies before After.
		c.after = run - 1
	}
	if request.GetHeartbeat() {
		c.pulse = e.newPulse(ctx)
		defer c.pulse.stop()
	}
	for over := false; !over; {
		events, err := c.next(ctx)
		if err != nil || len(events) == 0 && c.bounded {
			return err
		}
		if run != 0 && len(events) > 0 {
			if first := events[0]; first.GetSeq() == run && (first.GetUserMessage() == nil || first.GetRun() != run) {
				return fault.NoRun(info.GetName(), run)
			}
			events, over = ofRun(events, run, request.GetAfter())
		}
		if len(events) == 0 && !c.pulse.due() {
			continue
		}
		for more := true; more; more = len(events) > 0 {
			var piece []*messages.Event
			piece, events = feed.Cut(events)
			if c.pulse.reset(); !yield(piece) {
				return nil
			}
		}
	}
	return nil
}

func ofRun(events []*messages.Event, run, after uint64) (kept []*messages.Event, over bool) {
	kept = make([]*messages.Event, 0, len(events))
	for _, event := range events {
		if event.GetRun() != run {
			continue
		}
		if event.GetSeq() > after {
			kept = append(kept, event)
		}
		if event.GetRunEnded() != nil {
			return kept, true
		}
	}
	return kept, false
}

// cursor is a place in a log.
type cursor struct {
	store   store.Store
	session string
	after   uint64
	// The cursor reads through known without waiting for it to be published. A bounded one ends there.
	known   uint64
	bounded bool
	live    *feed.Subscription
	pulse   *pulse
}

// next returns the events that follow. There are none at the end, and when a heartbeat is due.
func (c *cursor) next(ctx context.Context) ([]*messages.Event, error) {
	for !c.bounded || c.after < c.known {
		if events, err := c.read(ctx); len(events) > 0 || err != nil || c.bounded {
			return events, err
		}
		if err := c.live.Wait(c.pulse.within(ctx), c.after); c.pulse.cutShort(err) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// read does not wait for new events.
func (c *cursor) read(ctx context.Context) ([]*messages.Event, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	events, err := c.live.Read(ctx, c.store, c.after, c.known)
	if c.bounded {
		events = events[:min(uint64(len(events)), c.known-c.after)]
	}
	if len(events) > 0 {
		c.after = events[len(events)-1].GetSeq()
	}
	return events, err
}

// unseen returns the events that go on from the cursor, and none if there is a gap before them.
func (c *cursor) unseen(events []*messages.Event) []*messages.Event {
	if len(events) == 0 || events[0].GetSeq() > c.after+1 {
		return nil
	}
	return events[min(uint64(len(events)), c.after+1-events[0].GetSeq()):]
}
