// Package transcript reads a session's log as a conversation.
//
// An item is a user message, a reply, a tool call or an answered question. A message is logged when
// it is queued, but joins the conversation at the first PromptSent that names it. A reply is all the
// agent's text between two other items. An attempt that was never sent adds nothing, and one that
// the agent refused adds its messages alone.
package transcript

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Log is [store.Store.Read] for one session.
type Log func(ctx context.Context, r store.Range) ([]*messages.Event, error)

const readBytes = 64 << 10

var errNoEvent = errors.New("the log has no such event")

// Event returns one event. It reads the log only if near, a run of adjacent events, lacks it.
func (l Log) Event(ctx context.Context, seq uint64, near []*messages.Event) (*messages.Event, error) {
	if len(near) > 0 && near[0].GetSeq() <= seq && seq-near[0].GetSeq() < uint64(len(near)) {
		return near[seq-near[0].GetSeq()], nil
	}
	if seq > 0 {
		events, err := l(ctx, store.Range{After: seq - 1, Through: seq})
		if err != nil {
			return nil, err
		}
		if len(events) > 0 {
			return events[0], nil
		}
	}
	return nil, fmt.Errorf("%w: %d", errNoEvent, seq)
}

// cursor steps forward through a log. A copy looks ahead without moving the original.
type cursor struct {
	log Log
	// after is the last event that was passed.
	after uint64
	page  []*messages.Event
	index int
}

// peek returns the next event, or nil at the end of the log.
func (c *cursor) peek(ctx context.Context) (*messages.Event, error) {
	if c.index == len(c.page) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		page, err := c.log(ctx, store.Range{After: c.after, Bytes: readBytes})
		if err != nil || len(page) == 0 {
			return nil, err
		}
		c.page, c.index = page, 0
	}
	return c.page[c.index], nil
}

// pass moves past the event that peek returned.
func (c *cursor) pass() {
	c.after = c.page[c.index].GetSeq()
	c.index++
}
