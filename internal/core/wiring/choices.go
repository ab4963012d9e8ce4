package wiring

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/fault"
)

type discreetKey struct{}

// Discreet marks the context of a caller who must not learn what the configuration holds.
func Discreet(ctx context.Context) context.Context {
	return context.WithValue(ctx, discreetKey{}, true)
}

// choices has, for each of the catalog's errors about a name, the words that it holds and the names that would do.
var choices = []struct {
	words, then string
	names       func(Catalog) []string
}{
	{"name an agent or a profile", "; the agents are: ", Catalog.agentNames},
	{`there is no agent "`, ", or choose one of: ", Catalog.agentNames},
	{`there is no profile "`, ", or choose one of: ", func(c Catalog) []string { return slices.Collect(maps.Keys(c.Profiles)) }},
	{`there is no MCP server "`, ", which has: ", func(c Catalog) []string { return slices.Collect(maps.Keys(c.MCPServers)) }},
	{`there is no check "`, ", which has: ", func(c Catalog) []string { return slices.Collect(maps.Keys(c.Checks)) }},
}

// WithChoices adds the configured names to an error about an unknown one, unless the caller is [Discreet].
// The catalog's own errors list none, since they are stored in logs and passed between nodes.
func (c *Core) WithChoices(ctx context.Context, err error) error {
	if !errors.Is(err, fault.Invalid) || ctx.Value(discreetKey{}) != nil {
		return err
	}
	for _, choice := range choices {
		if !strings.Contains(err.Error(), choice.words) {
			continue
		}
		catalog, unread := c.host.config.Catalog(ctx)
		if unread != nil {
			break
		}
		return fault.Reword(fault.From(err, fault.Invalid), "%v%s%s", err, choice.then, list(choice.names(catalog)))
	}
	return err
}

func list(names []string) string {
	if len(names) == 0 {
		return "(none)"
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}
