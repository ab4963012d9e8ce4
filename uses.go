package agentruntime

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// Uses is all of the configuration that a request would let a session use. It has what the request names,
// configured or not, and what comes with that: a profile's agent, the MCP servers of profiles and agents,
// and the same again for every fallback and delegate. Each list is sorted.
type Uses struct {
	Agents     []string
	Profiles   []string
	MCPServers []string
	Checks     []string
}

// Within reports whether every name is among those allowed.
func (u Uses) Within(allowed Uses) bool {
	within := func(names, allowed []string) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !slices.Contains(allowed, name) })
	}
	return within(u.Agents, allowed.Agents) && within(u.Profiles, allowed.Profiles) &&
		within(u.MCPServers, allowed.MCPServers) && within(u.Checks, allowed.Checks)
}

// Uses says what a request to create, switch, fork, prompt or list conversations would use, so that a host can refuse it.
// A fork has all that its source has ever had, since a rewind can bring that back. Other requests add nothing.
func (rt *Runtime) Uses(ctx context.Context, request proto.Message) (Uses, error) {
	var named wiring.Names
	switch r := request.(type) {
	case *messages.CreateSessionRequest:
		named.Add(r.GetAgent(), r.GetProfile())
		named.MCPServers = r.GetMcpServers()
	case *messages.ListConversationsRequest:
		named.Add(r.GetAgent(), r.GetProfile())
	case *messages.SwitchRequest:
		named.Add(r.GetAgent(), r.GetProfile())
	case *messages.ForkRequest:
		for event, err := range flatten(rt.Watch(ctx, &messages.WatchRequest{Session: r.GetSession(), AsStored: true})) {
			if err != nil {
				return Uses{}, err
			}
			named.Note(event)
		}
	case *messages.PromptRequest:
		if check := r.GetOptions().GetCheck(); check != "" {
			return Uses{Checks: []string{check}}, nil
		}
		return Uses{}, nil
	default:
		return Uses{}, nil
	}
	return rt.usesOf(ctx, named)
}

func (rt *Runtime) usesOf(ctx context.Context, named wiring.Names) (Uses, error) {
	all, err := rt.core.Reach(ctx, named)
	return Uses{Agents: all.Agents, Profiles: all.Profiles, MCPServers: all.MCPServers}, err
}
