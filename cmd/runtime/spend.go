package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// describeSpend is empty if there is nothing to say.
func describeSpend(spend *messages.Spend) string {
	var parts []string
	tokens := spend.GetTokens()
	for _, kind := range []struct {
		count uint64
		name  string
	}{
		{tokens.GetInput(), "input"}, {tokens.GetOutput(), "output"}, {tokens.GetCacheRead(), "cache-read"},
		{tokens.GetCacheWrite(), "cache-write"}, {tokens.GetReasoning(), "reasoning"},
	} {
		if kind.count > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", kind.count, kind.name))
		}
	}
	if len(parts) > 0 {
		parts[len(parts)-1] += " tokens"
	}
	if spend.GetCost() > 0 {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%.4f %s", spend.GetCost(), spend.GetCurrency())))
	}
	switch text := strings.Join(parts, ", "); {
	case !spend.GetIncomplete():
		return text
	case text == "":
		return "not reported"
	default:
		return text + " (incomplete)"
	}
}

// describeBudget is empty if there is none.
func describeBudget(budget *messages.Budget, currency string) string {
	var parts []string
	if budget.GetTokens() > 0 {
		parts = append(parts, fmt.Sprintf("%d tokens", budget.GetTokens()))
	}
	if cost := strconv.FormatFloat(budget.GetCost(), 'f', -1, 64); budget.GetCost() > 0 && currency != "" {
		parts = append(parts, cost+" "+currency)
	} else if budget.GetCost() > 0 {
		parts = append(parts, "a cost of "+cost)
	}
	return strings.Join(parts, ", ")
}
