package rows

import (
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const defaultPageBytes = 1 << 20

// Page gathers the answer to one read. A store adds the row that holds Next, and the rows beyond
// it in the range's direction, until Done.
type Page struct {
	session  string
	backward bool
	skimming bool
	lastSeq  uint64
	next     uint64
	wanted   uint64
	bytes    int
	events   []*messages.Event
	encoded  [][]byte
}

// NewPage starts a read of a log that ends at lastSeq.
func NewPage(session string, r store.Range, lastSeq uint64) *Page {
	p := &Page{session: session, backward: r.Backward, lastSeq: lastSeq, next: r.After + 1, bytes: r.Bytes}
	if p.bytes <= 0 {
		p.bytes = defaultPageBytes
	}
	if r.Through != 0 {
		lastSeq = min(lastSeq, r.Through)
	}
	if lastSeq > r.After {
		p.wanted = lastSeq - r.After
	}
	if r.Backward {
		p.next = lastSeq
	}
	return p
}

// Next is the sequence number of the event that the page needs now.
func (p *Page) Next() uint64 { return p.next }

// Done reports whether the page is full or has its whole range.
func (p *Page) Done() bool { return p.wanted == 0 || p.bytes <= 0 }

// Add takes the wanted events from a row, which must hold Next. They do not refer to the row's data.
func (p *Page) Add(row Row) (err error) {
	if p.encoded, err = row.split(p.session, p.encoded[:0]); err != nil {
		return err
	}
	holdsNext := func() bool { return p.next >= row.First && p.next-row.First < uint64(len(p.encoded)) }
	if !holdsNext() {
		return p.gap()
	}
	if uint64(len(p.encoded))-1 > p.lastSeq-row.First {
		return damaged(p.session, p.lastSeq+1, "it is stored, but the index says that the log ends before it")
	}
	for !p.Done() && holdsNext() {
		data := p.encoded[p.next-row.First]
		e, err := p.decode(data)
		if err != nil {
			return err
		}
		p.events = append(p.events, e)
		p.bytes -= len(data)
		p.wanted--
		if p.backward {
			p.next--
		} else {
			p.next++
		}
	}
	return nil
}

func (p *Page) decode(data []byte) (*messages.Event, error) {
	if p.skimming {
		if e := event.StandIn(data); e != nil {
			return e, nil
		}
	}
	return decode(p.session, p.next, data)
}

// Finish returns the events, oldest first, or ErrDamaged if the rows ran out before Done.
func (p *Page) Finish() ([]*messages.Event, error) {
	if !p.Done() {
		return nil, p.gap()
	}
	if p.backward {
		slices.Reverse(p.events)
	}
	return p.events, nil
}

func (p *Page) gap() error { return damaged(p.session, p.next, "it is missing") }
