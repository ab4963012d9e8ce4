package handoff

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
)

const (
	// leastCut is the smallest room in which a cut item is of any use.
	leastCut = 300
	// mostBreaks is how many messages that are too large may be passed over.
	mostBreaks = 8
	// Each chief item may leave a gap. The other items pay for their own.
	mostGaps = 3
)

// choice is the items that a handoff holds.
type choice struct {
	room    int
	entries map[uint64]*entry
	// cut are the entries that have less room than they need.
	cut []*entry
}

type entry struct {
	*item
	room int
}

// takeChief takes each item whole, in order, if that leaves the others a share. The rest are cut.
func (c *choice) takeChief(items []*item) bool {
	share, all := max(c.room/6, leastCut), c.room
	for _, next := range items {
		c.entries[next.id] = &entry{item: next, room: min(next.body.size(), share)}
		c.room -= c.entries[next.id].room
	}
	if c.room < 0 && len(items) > 0 {
		return false
	}
	for _, next := range items {
		taken := c.entries[next.id]
		if more := next.body.size() - taken.room; more <= c.room {
			taken.room, c.room = taken.room+more, c.room-more
		} else {
			c.cut = append(c.cut, taken)
		}
	}
	// Half is kept back, so that one huge item does not push out all the conversation before it.
	c.widen(max(c.room-all/2, 0))
	return true
}

// widen shares room among the items that are cut.
func (c *choice) widen(room int) {
	for _, taken := range c.cut {
		taken.room += room / len(c.cut)
		c.room -= room / len(c.cut)
	}
}

// takeRest takes whole items from newest to oldest. Messages come before
// tool lines, but for the newest few, which show what the agent was doing.
func (c *choice) takeRest(items []*item, budget int) {
	c.takeCalls(items, c.room/8)
	for i, breaks := 0, 0; i < len(items); i++ {
		next := items[i]
		if next.isCall() || c.take(next) {
			continue
		}
		// An item that does not fit is passed over only while much room is left, or
		// the end of the budget would go on short items that have lost their context.
		if breaks++; breaks > mostBreaks || c.room < budget/8 {
			items = items[:i]
		}
	}
	c.takeCalls(items, c.room)
	c.widen(c.room)
}

// takeCalls takes the newest tool lines that fit in room.
func (c *choice) takeCalls(items []*item, room int) {
	keep := c.room - room
	for _, next := range items {
		if next.isCall() && c.entries[next.id] == nil && (c.cost(next) > c.room-keep || !c.take(next)) {
			return
		}
	}
}

// take reports whether the handoff now holds the item.
func (c *choice) take(next *item) bool {
	if c.entries[next.id] != nil {
		return true
	}
	cost := c.cost(next)
	if cost > c.room {
		return false
	}
	c.room -= cost
	c.entries[next.id] = &entry{item: next, room: next.body.size()}
	return true
}

// cost is an item's size, with the mark of the gap that it opens or less that of the one that it closes.
func (c *choice) cost(next *item) int {
	if !next.body.whole {
		return math.MaxInt
	}
	gaps := 1
	for _, neighbour := range []uint64{next.older, next.newer} {
		if neighbour == theEnd || c.entries[neighbour] != nil {
			gaps--
		}
	}
	return next.body.size() + gaps*len(gapMark)
}

func (c *choice) text(header string, gaps bool) string {
	entries := slices.SortedFunc(maps.Values(c.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.place.seq, b.place.seq), cmp.Compare(a.place.index, b.place.index))
	})
	var out strings.Builder
	out.WriteString(header)
	for i, next := range entries {
		next.body.write(&out, next.room)
		following := theEnd
		if i+1 < len(entries) {
			following = entries[i+1].id
		}
		if gaps && next.newer != following {
			out.WriteString(gapMark)
		}
	}
	return out.String() + closing
}
