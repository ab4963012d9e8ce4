package feed

import (
	"slices"
	"time"
	"weak"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
)

// tailBytes is how much of the end of a log a shared hub keeps: the start of a run, for whoever prompted it and comes to watch.
const tailBytes = 8 << 10

// topic is what the subscribers of one session share. The hub's mutex guards it.
type topic struct {
	session       string
	subscriptions []*Subscription

	// head is the last event that was announced. If sure is set, every event after end is yet to be announced.
	head, end uint64
	sure      bool
	// changes counts the announcements and refreshes, any of which may outdate a read that finds nothing.
	changes int

	// pages are those that a subscriber may still hold, and reading is the one read of the store in progress.
	pages   []weak.Pointer[page]
	reading *read

	// These are for a shared hub. left is when a subscriber last left.
	watched  bool
	left     time.Time
	tail     []*messages.Event
	tailSize int
}

// page is adjacent events from the store.
type page struct{ events []*messages.Event }

func (t *topic) announce(head uint64) {
	t.head = max(t.head, head)
	t.end, t.sure = t.head, true
	t.changes++
}

// endsBy notes that the store has nothing after an event, which itself need not exist.
func (t *topic) endsBy(seq uint64) {
	if !t.caughtUp(seq) {
		t.head, t.end, t.sure = min(t.head, seq), seq, true
	}
}

func (t *topic) caughtUp(after uint64) bool { return t.sure && after >= t.end }

func (t *topic) forget() {
	t.head, t.sure, t.pages, t.tail, t.tailSize = 0, false, nil, nil, 0
	t.changes++
	for _, s := range t.subscriptions {
		s.queue, s.size = nil, 0
	}
}

// keep adds published events to the tail.
func (t *topic) keep(events []*messages.Event, size int) {
	if size > tailBytes || !adjacent(t.tail, events) {
		t.tail, t.tailSize = nil, 0
	}
	if size > tailBytes {
		return
	}
	t.tail, t.tailSize = append(t.tail, events...), t.tailSize+size
	old := 0
	for ; t.tailSize > tailBytes && old < len(t.tail); old++ {
		t.tailSize -= event.Size(t.tail[old : old+1])
	}
	t.tail = slices.Delete(t.tail, 0, old)
}

// pageAfter returns a page that goes on from an event. With none, it returns the last event
// before the next page, or zero: a read that stops there holds no event a second time.
func (t *topic) pageAfter(after uint64) (found *page, through uint64) {
	t.pages = slices.DeleteFunc(t.pages, func(held weak.Pointer[page]) bool {
		p := held.Value()
		if p != nil && len(following(p.events, after)) > 0 {
			found = p
		} else if p != nil {
			through = before(p.events, after, through)
		}
		return p == nil
	})
	return found, through
}

func (t *topic) fail(err error) {
	for _, s := range t.subscriptions {
		s.err = err
	}
}

func (t *topic) wake() {
	for _, s := range t.subscriptions {
		select {
		case s.signal <- struct{}{}:
		default:
		}
	}
}

func last(events []*messages.Event) uint64 { return events[len(events)-1].GetSeq() }

func adjacent(events, next []*messages.Event) bool {
	return len(events) == 0 || last(events)+1 == next[0].GetSeq()
}

// following returns the events that go on from one, and none if there is a gap before them.
func following(events []*messages.Event, after uint64) []*messages.Event {
	if len(events) == 0 || events[0].GetSeq() > after+1 {
		return nil
	}
	return events[min(uint64(len(events)), after+1-events[0].GetSeq()):]
}

// before ends a range before the events, if they lie within it. A range through zero has no end.
func before(events []*messages.Event, after, through uint64) uint64 {
	if len(events) > 0 && events[0].GetSeq() > after+1 && (through == 0 || events[0].GetSeq() <= through) {
		return events[0].GetSeq() - 1
	}
	return through
}
