package wiring

import (
	"context"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/messages"
)

// Names are entries of the catalog. An empty name stands for none.
type Names struct {
	Agents, Profiles, MCPServers []string
	// fallbacks are profiles, or else agents.
	fallbacks []string
}

// Add adds an agent and a profile.
func (n *Names) Add(agent, profile string) {
	n.Agents, n.Profiles = append(n.Agents, agent), append(n.Profiles, profile)
}

// target is an event that puts a session on an agent.
type target interface {
	GetAgent() string
	GetProfile() string
	GetFallbacks() []string
	GetDelegates() []string
	GetMcpServers() []string
}

// Note adds what an event gives its session. A rewind only brings back what an earlier one gave, even in an import.
func (n *Names) Note(event *messages.Event) {
	var to target
	switch e := event.GetPayload().(type) {
	case *messages.Event_SessionCreated:
		to = e.SessionCreated
	case *messages.Event_AgentSwitched:
		to = e.AgentSwitched
	default:
		return
	}
	n.Add(to.GetAgent(), to.GetProfile())
	n.Profiles = append(n.Profiles, to.GetDelegates()...)
	n.MCPServers = append(n.MCPServers, to.GetMcpServers()...)
	n.fallbacks = append(n.fallbacks, to.GetFallbacks()...)
}

// Reach returns the names, and all that the catalog now gives with them, sorted.
func (c *Core) Reach(ctx context.Context, named Names) (Names, error) {
	catalog, err := c.host.config.Catalog(ctx)
	if err != nil {
		return Names{}, err
	}
	r := reach{catalog: catalog, profiles: map[string]bool{}, agents: slices.Clone(named.Agents), servers: slices.Clone(named.MCPServers)}
	r.add(named.Profiles, named.fallbacks)
	agents := tidy(r.agents)
	for _, agent := range agents {
		r.servers = append(r.servers, catalog.Agents[agent].MCPServers...)
	}
	return Names{Agents: agents, Profiles: tidy(slices.Collect(maps.Keys(r.profiles))), MCPServers: tidy(r.servers)}, nil
}

// reach is a walk through the profiles, which may name each other in a ring.
type reach struct {
	catalog         Catalog
	profiles        map[string]bool
	agents, servers []string
}

func (r *reach) add(profiles, fallbacks []string) {
	for _, name := range profiles {
		r.profile(name)
	}
	for _, name := range fallbacks {
		if _, ok := r.catalog.Profiles[name]; ok {
			r.profile(name)
		} else {
			r.agents = append(r.agents, name)
		}
	}
}

func (r *reach) profile(name string) {
	if name == "" || r.profiles[name] {
		return
	}
	r.profiles[name] = true
	profile := r.catalog.Profiles[name]
	r.agents, r.servers = append(r.agents, profile.Agent), append(r.servers, profile.MCPServers...)
	r.add(profile.Delegates, profile.Fallbacks)
}

func tidy(names []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(names, func(name string) bool { return name == "" }))))
}
