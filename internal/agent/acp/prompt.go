package acp

import (
	"cmp"
	"context"
	"errors"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// notSent marks an error with [driver.ErrNotSent], and leaves its words alone.
type notSent struct{ error }

func (e notSent) Unwrap() []error { return []error{e.error, driver.ErrNotSent} }

// Prompt implements [driver.Conn].
func (c *conn) Prompt(ctx context.Context, nativeID string, content []*messages.Content) (driver.Turn, error) {
	blocks, err := c.blocks(content)
	if err != nil {
		return driver.Turn{}, notSent{err}
	}
	if err := c.checkFolder(); err != nil {
		return driver.Turn{}, notSent{err}
	}
	c.locked(func() {
		if s := c.sessions.open[nativeID]; s != nil {
			s.replay, s.prompted = nil, true
		}
	})
	ended := make(chan driver.Turn, 1)
	r, err := c.send(ctx, "session/prompt", object{"sessionId": nativeID, "prompt": blocks}, func(result gjson.Result, err error) error {
		if s := c.sessions.open[nativeID]; s != nil {
			s.tools, s.prompted = toolCalls{}, false
		}
		c.batch.add(nativeID, driver.Update{TurnOver: true})
		turn := driver.Turn{StopReason: cmp.Or(str(result, "stopReason"), "end_turn"), Tokens: tokens(result)}
		if errors.As(err, new(cancelled)) {
			turn.StopReason, err = "cancelled", nil
		}
		ended <- turn
		return err
	})
	if err != nil {
		return driver.Turn{}, notSent{err}
	}
	if err := c.awaitTurn(ctx, nativeID, r); err != nil {
		return driver.Turn{}, err
	}
	return <-ended, nil
}

func (c *conn) awaitTurn(ctx context.Context, nativeID string, r *request) error {
	for stop := ctx.Done(); ; stop = nil {
		select {
		case err := <-r.done:
			return err
		case <-c.dead:
			err := c.lost(r)
			if c.withdraw(r) {
				return notSent{err}
			}
			// A dead agent's stdin is about to be closed, which ends the write.
			if <-r.letter.done; err != nil && !r.letter.arrived {
				return notSent{err}
			}
			return err
		case <-stop:
			if c.withdraw(r) {
				return notSent{ctx.Err()}
			}
			c.locked(func() {
				if c.pending[r.id] != nil {
					c.out.post(encode(object{"method": "session/cancel", "params": object{"sessionId": nativeID}}))
				}
			})
		}
	}
}

func tokens(result gjson.Result) *messages.TokenCounts {
	usage := firstOf(result, "usage", "_meta.usage", "_meta.quota.token_count")
	if !usage.IsObject() {
		return nil
	}
	return &messages.TokenCounts{
		Input:      count(firstOf(usage, "inputTokens", "input_tokens")),
		Output:     count(firstOf(usage, "outputTokens", "output_tokens")),
		CacheRead:  count(usage.Get("cachedReadTokens")),
		CacheWrite: count(usage.Get("cachedWriteTokens")),
		Reasoning:  count(usage.Get("thoughtTokens")),
	}
}
