package acp

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/lazy"
	"github.com/agentruntime/agentruntime/messages"
)

const promptMethod = "session/prompt"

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
	c.awaitRest(ctx, nativeID)
	c.beginTurn(nativeID)
	// A slash command need not say anything.
	command := slices.ContainsFunc(content, func(item *messages.Content) bool { return slashCommand().MatchString(item.GetText()) })
	ended := make(chan driver.Turn, 1)
	r, err := c.send(ctx, promptMethod, object{"sessionId": nativeID, "prompt": blocks}, func(result gjson.Result, err error) error {
		s := c.sessions.open[nativeID]
		turn := driver.Turn{StopReason: cmp.Or(str(result, "stopReason"), "end_turn"), Tokens: c.turnTokens(s, result)}
		if errors.As(err, new(cancelled)) {
			turn.StopReason, err = "cancelled", nil
		}
		if s != nil {
			// An agent that returns an error after a failed status has said the same thing twice.
			taken := err != nil && s.turn.failed
			if err == nil && turn.StopReason == "end_turn" && ctx.Err() == nil {
				err = c.unmask(s, turn.Tokens, command)
				taken = err != nil
			}
			c.endTurn(nativeID, s, taken)
		}
		c.batch.add(nativeID, driver.Update{TurnOver: true})
		ended <- turn
		return err
	})
	if err != nil {
		return driver.Turn{}, notSent{err}
	}
	if err := c.awaitTurn(ctx, nativeID, r); err != nil {
		return driver.Turn{Tokens: c.tokensOfFailed(nativeID, ended)}, err
	}
	return <-ended, nil
}

// tokensOfFailed returns what is known of a turn that ended in an error, or whose agent died.
func (c *conn) tokensOfFailed(nativeID string, ended <-chan driver.Turn) *messages.TokenCounts {
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case turn := <-ended:
		return turn.Tokens
	default:
		return c.turnTokens(c.sessions.open[nativeID], gjson.Result{})
	}
}

func (c *conn) beginTurn(nativeID string) {
	first := false
	c.locked(func() {
		if s := c.sessions.open[nativeID]; s != nil {
			first = !s.prompted
			s.replay, s.prompted, s.turn, c.sessions.current = nil, true, turn{running: true}, nativeID
		}
	})
	if first {
		for _, text := range c.lacks {
			c.host.Report(nativeID, driver.Update{Event: warning(text)})
		}
	}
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

// slashCommand does not match a message that begins with a path, such as /etc/hosts.
var slashCommand = lazy.Regexp(`^/[\w:-]+(\s|$)`)
