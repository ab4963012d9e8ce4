package acp

import (
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/messages"
)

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

// since returns what a running total has gained. One that fell has started again.
func since(before, now *messages.TokenCounts) *messages.TokenCounts {
	if now.GetInput() < before.GetInput() || now.GetOutput() < before.GetOutput() {
		before = nil
	}
	gain := func(of func(*messages.TokenCounts) uint64) uint64 { return of(now) - min(of(before), of(now)) }
	return &messages.TokenCounts{
		Input:      gain((*messages.TokenCounts).GetInput),
		Output:     gain((*messages.TokenCounts).GetOutput),
		CacheRead:  gain((*messages.TokenCounts).GetCacheRead),
		CacheWrite: gain((*messages.TokenCounts).GetCacheWrite),
		Reasoning:  gain((*messages.TokenCounts).GetReasoning),
	}
}
