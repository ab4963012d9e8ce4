package handoff

import (
	"context"
	"slices"
)

// callsPassed is how many tool calls in a row are read in search of a message, once there
// are more tool lines than can be shown. Then the walk skips to the start of the turn.
const callsPassed = 256

// gathered is what one walk found for a handoff to choose from.
type gathered struct {
	// items are newest first. They hold about a budget of messages, and another of tool lines.
	items   []*item
	working workingState
	// total is the number of items in the range.
	total uint64

	byID map[uint64]*item
	// newer is the item that the walk has just left, or zero after a gap.
	newer                   uint64
	messageBytes, lineBytes int
	// tooLarge counts the messages that cannot be shown whole, and passed the tool calls since the last item that was kept.
	tooLarge, passed int
}

// gather walks back from the end of the range. It links the chief items to their neighbours.
func gather(ctx context.Context, from *source, chief []*item) (*gathered, error) {
	g := &gathered{byID: map[uint64]*item{}, newer: theEnd}
	for _, next := range chief {
		g.byID[next.id] = next
	}
	walk, sawAll := from.walk(from.Through), true
	walk.working = &g.working
	for {
		next, err := walk.next(ctx)
		if err != nil {
			return nil, err
		}
		if next == nil && !walk.lost {
			break
		}
		if next != nil {
			g.add(next, from.Budget)
		}
		if walk.lost || g.passed > callsPassed {
			g.newer, g.passed, sawAll = 0, 0, false
			walk.rejoin()
		}
		if g.messageBytes > from.Budget || g.tooLarge > mostBreaks {
			// What lies before the last item is not known, so it could not be said whether a gap does.
			g.items, sawAll = g.items[:max(0, len(g.items)-1)], false
			break
		}
		if walk.effort > walkEffort || walk.tools > mostToolBytes {
			sawAll = false
			break
		}
	}
	if !sawAll {
		g.total = max(g.total, from.total())
	}
	return g, g.working.readPlans(ctx, from)
}

func (g *gathered) add(next *item, budget int) {
	known := g.byID[next.id]
	switch {
	case known != nil:
		// A message that was sent twice is shown where it was first sent.
		known.place, next = next.place, known
		if slices.Contains(g.items, known) {
			g.relink(known)
			return
		}
	case next.isCall():
		g.working.add(next.call)
		if g.lineBytes > budget {
			g.total, g.passed, g.newer = g.total+1, g.passed+1, 0
			return
		}
		g.lineBytes += next.body.size()
	case next.body.size() > budget/2:
		g.tooLarge++
	default:
		g.messageBytes += next.body.size()
	}
	g.items, g.byID[next.id] = append(g.items, next), next
	g.total, g.passed = g.total+1, 0
	g.link(next)
}

func (g *gathered) link(next *item) {
	if newer := g.byID[g.newer]; newer != nil {
		newer.older = next.id
	}
	next.newer, g.newer = g.newer, next.id
}

// relink moves an item from between its neighbours to where the walk is.
func (g *gathered) relink(moved *item) {
	if g.newer == moved.id {
		return
	}
	if older := g.byID[moved.older]; older != nil {
		older.newer = moved.newer
	}
	if newer := g.byID[moved.newer]; newer != nil {
		newer.older = moved.older
	}
	moved.older = 0
	g.link(moved)
}
