package search

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// replyBytes bounds memory. A longer reply goes on in the next passage.
	replyBytes = 4 << 20
	readBytes  = 256 << 10
)

// Log is [store.Store.Read] for one session.
type Log func(ctx context.Context, r store.Range) ([]*messages.Event, error)

// Passage is what a search can find: a user's message, or a reply with its pieces joined.
type Passage struct {
	// Item has the whole text. Its Seq tells the passages of a session apart.
	Item *messages.HistoryItem
	// Last is the last event that has any of its text.
	Last uint64
}

// Scan visits the passages that begin after an event, and returns the one after which the next scan
// must start. That lies before a reply that has not ended, so the next scan visits the reply again,
// perhaps longer, and the messages that came during it. Damaged events are passed over.
func Scan(ctx context.Context, log Log, after uint64, visit func(Passage) error) (resume uint64, err error) {
	return scan(ctx, log, store.Range{After: after}, visit)
}

// Read returns the passage that a scan has found from seq to last. Its Item is nil if that is damaged.
func Read(ctx context.Context, log Log, seq, last uint64) (found Passage, err error) {
	_, err = scan(ctx, log, store.Range{After: seq - 1, Through: last}, func(p Passage) error {
		if p.Item.GetSeq() == seq {
			found = p
		}
		return nil
	})
	return found, err
}

func scan(ctx context.Context, log Log, r store.Range, visit func(Passage) error) (resume uint64, err error) {
	c := cutter{visit: visit}
	for r.Bytes = readBytes; r.Through == 0 || r.After < r.Through; {
		events, err := log(ctx, r)
		if errors.Is(err, rows.ErrDamaged) {
			// One damaged event fails its whole page, so the rest are read one by one.
			if r.Bytes == 1 {
				r.After++
			}
			r.Bytes = 1
			continue
		}
		if err != nil {
			return 0, err
		}
		if len(events) == 0 {
			break
		}
		for _, e := range events {
			if err := c.add(e); err != nil {
				return 0, err
			}
		}
		r.After += uint64(len(events))
	}
	if c.reply.Item == nil {
		return r.After, nil
	}
	resume = c.reply.Item.GetSeq() - 1
	return resume, c.endReply()
}

// cutter cuts events into passages.
type cutter struct {
	visit func(Passage) error
	// reply is the one in progress, if it has an Item, and speech is its text.
	reply  Passage
	speech transcript.Speech
}

func (c *cutter) add(e *messages.Event) error {
	if c.reply.Item != nil && c.endsReply(e) {
		if err := c.endReply(); err != nil {
			return err
		}
	}
	reclaim.Before(len(e.GetAgentMessage().GetText()))
	c.speech.Add(e)
	if !rows.Spoken(e) {
		return nil
	}
	if message := e.GetUserMessage(); message != nil {
		p := begin(messages.HistoryKind_HISTORY_KIND_USER, e)
		p.Item.Text = transcript.UserText(message)
		return c.visit(p)
	}
	if c.reply.Item == nil {
		c.reply = begin(messages.HistoryKind_HISTORY_KIND_AGENT, e)
	}
	c.reply.Last = e.GetSeq()
	return nil
}

func (c *cutter) endsReply(e *messages.Event) bool {
	if e.GetRunEnded() != nil {
		// Another run is a queued one, cancelled while the agent was speaking.
		return e.GetRun() == c.reply.Item.GetRun()
	}
	return event.EndsReply(e) || e.GetQuestionAsked() != nil || c.speech.Len() >= replyBytes ||
		e.GetPermissionResolved().GetOutcome() == messages.PermissionOutcome_PERMISSION_OUTCOME_DENIED
}

func (c *cutter) endReply() error {
	reply := c.reply
	reply.Item.Text = c.speech.String()
	c.reply, c.speech = Passage{}, transcript.Speech{}
	return c.visit(reply)
}

func begin(kind messages.HistoryKind, e *messages.Event) Passage {
	return Passage{Item: &messages.HistoryItem{Kind: kind, Seq: e.GetSeq(), Run: e.GetRun(), Time: e.GetTime()}, Last: e.GetSeq()}
}
