package acp

import (
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

// Reporting implements [driver.Reporter].
func (c *conn) Reporting() *messages.Reporting {
	return &messages.Reporting{Tokens: c.known.tokens, Cost: c.known.cost}
}

// turnTokens returns what a turn took, from its response, which is empty if it failed. The session may be nil.
func (c *conn) turnTokens(s *session, result gjson.Result) *messages.TokenCounts {
	given := tokens(firstOf(result, "usage", "_meta.usage", "_meta.quota.token_count"))
	switch {
	case s == nil:
	case given == nil:
		return s.turn.tokens
	case c.known.runningTotals:
		given, s.spent = since(s.spent, given), given
	}
	return given
}

// onRequestTokens adds up the requests of a turn, for an agent that reports each apart.
func (c *conn) onRequestTokens(id string, u *update) {
	s, more := c.sessions.open[id], tokens(u.all.Get(c.known.requestTokens))
	if more == nil {
		return
	}
	// The next line may be the very same, and must be read too.
	u.before = ""
	if s != nil && s.turn.running {
		s.turn.tokens = combine(s.turn.tokens, more, func(sum, more uint64) uint64 { return min(sum+more, 1<<53) })
	}
}

func tokens(usage gjson.Result) *messages.TokenCounts {
	if !usage.IsObject() {
		return nil
	}
	given := &messages.TokenCounts{
		Input:      count(firstOf(usage, "inputTokens", "input_tokens")),
		Output:     count(firstOf(usage, "outputTokens", "output_tokens")),
		CacheRead:  count(usage.Get("cachedReadTokens")),
		CacheWrite: count(usage.Get("cachedWriteTokens")),
		Reasoning:  count(usage.Get("thoughtTokens")),
	}
	// The total shows whether the agent counts its cache within the input, and its reasoning beside the output.
	total, cached := count(usage.Get("totalTokens")), given.CacheRead+given.CacheWrite
	switch beyond := total - min(total, given.Input+given.Output); {
	case total == 0, beyond == cached:
	case beyond == cached+given.Reasoning:
		given.Output += given.Reasoning
	case beyond == 0, beyond == given.Reasoning:
		given.Input, given.Output = given.Input-min(cached, given.Input), given.Output+beyond
	}
	return given
}

// since returns what a running total has gained. One that fell has started again.
func since(before, now *messages.TokenCounts) *messages.TokenCounts {
	if now.GetInput() < before.GetInput() || now.GetOutput() < before.GetOutput() {
		before = nil
	}
	return combine(before, now, func(before, now uint64) uint64 { return now - min(before, now) })
}

func combine(a, b *messages.TokenCounts, by func(a, b uint64) uint64) *messages.TokenCounts {
	return &messages.TokenCounts{
		Input:      by(a.GetInput(), b.GetInput()),
		Output:     by(a.GetOutput(), b.GetOutput()),
		CacheRead:  by(a.GetCacheRead(), b.GetCacheRead()),
		CacheWrite: by(a.GetCacheWrite(), b.GetCacheWrite()),
		Reasoning:  by(a.GetReasoning(), b.GetReasoning()),
	}
}
