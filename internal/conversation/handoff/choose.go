package handoff

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
)

const (
	// leastCut is the smallest room in which a cut item is of any use.
	leastCut = 300
	// mostBreaks is how often the walk passes over something too large before it stops.
	mostBreaks = 8
	// Each break leaves a gap, and so may each chief item and the end of the walk.
	mostGaps = mostBreaks + 5
)

// choice is the items that a handoff holds.
type choice struct {
	room    int
	entries map[uint64]*entry
	// cut are the entries that have less room than they need.
	cut []*entry
	// end stands for what follows the last item.
	end entry
}

type entry struct {
	*item
	room int
	// follows is the item just before it in the conversation, if the walk passed from one to the other.
	follows uint64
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

// takeRest takes whole items from newest to oldest, and returns how many are left out.
func (c *choice) takeRest(ctx context.Context, from *source) (uint64, error) {
	walk, later := from.walk(from.Through), &c.end
	passed, sawAll := map[uint64]bool{}, true
	for breaks := 0; ; {
		next, err := walk.next(ctx)
		if err != nil {
			return 0, err
		}
		if next == nil && !walk.lost {
			break
		}
		taken := c.take(next)
		if taken != nil && later != nil && later != taken {
			later.follows = taken.id
		}
		later = taken
		// An item that does not fit is passed over only while much room is left, or
		// the end of the budget would go on short items that have lost their context.
		full := false
		if next != nil && taken == nil {
			passed[next.id], full = true, c.room < from.Budget/8
		}
		if taken == nil || walk.lost {
			breaks++
		}
		if walk.lost {
			later, sawAll = nil, false
			walk.rejoin()
		}
		if full || breaks > mostBreaks || walk.effort > walkEffort {
			sawAll = false
			break
		}
	}
	c.widen(c.room)
	if sawAll {
		return uint64(len(passed)), nil
	}
	shown := uint64(len(c.entries))
	return max(from.total(), shown+uint64(len(passed))) - shown, nil
}

// take returns the item's entry, or nil if it does not fit.
func (c *choice) take(next *item) *entry {
	if next == nil {
		return nil
	}
	if taken := c.entries[next.id]; taken != nil {
		// A message that was sent twice is shown where it was first sent.
		if next.place.seq < taken.place.seq {
			taken.place = next.place
		}
		return taken
	}
	size := next.body.size()
	if size > c.room {
		return nil
	}
	c.room -= size
	c.entries[next.id] = &entry{item: next, room: size}
	return c.entries[next.id]
}

func (c *choice) text(header string, gaps bool) string {
	entries := slices.SortedFunc(maps.Values(c.entries), func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.place.seq, b.place.seq), cmp.Compare(a.place.index, b.place.index))
	})
	var out strings.Builder
	out.WriteString(header)
	marks := 0
	for i, next := range append(entries, &c.end) {
		if gaps && i > 0 && next.follows != entries[i-1].id && marks < mostGaps {
			out.WriteString(gapMark)
			marks++
		}
		if next.item != nil {
			next.body.write(&out, next.room)
		}
	}
	return out.String() + closing
}
