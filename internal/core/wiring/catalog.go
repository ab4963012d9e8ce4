package wiring

import (
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/messages"
)

// Catalog is what sessions may name. It is the part of the configuration that can change while the runtime is open.
type Catalog struct {
	Agents       map[string]Agent
	Profiles     map[string]mail.Target
	MCPServers   map[string]driver.MCPServer
	ErrorPhrases map[messages.FailureCode][]string
	SkillDirs    []string
	Checks       map[string]Check
	Sandbox      Sandbox
}

// Agent says how to start an agent. The root package's type converts to it.
type Agent struct {
	Command        []string
	Env            map[string]string
	Provider       driver.Provider
	MCPServers     []string
	UnlistedModels bool
}

func (c Catalog) target(agent, name string) (*mail.Target, error) {
	profile, ok := c.Profiles[name]
	switch {
	case name == "" && agent == "":
		return nil, fault.New(fault.Invalid, "name an agent or a profile")
	case name == "":
		profile = mail.Target{Agent: agent, Config: &messages.Settings{}}
	case !ok:
		return nil, fault.New(fault.Invalid, "there is no profile %q; add it to the configuration", name)
	case profile.Agent == "":
		return nil, fault.New(fault.Invalid, "the profile %q names no agent; give it one in the configuration", name)
	case agent != "" && agent != profile.Agent:
		return nil, fault.New(fault.Invalid, "the profile %q is for %s, not %s; name only one of the two", name, profile.Agent, agent)
	}
	if _, err := c.agent(profile.Agent); err != nil {
		return nil, err
	}
	var err error
	if profile.Rules, err = permission.Merge(nil, profile.Rules, nil); err != nil {
		return nil, fault.New(fault.Invalid, "the profile %q has a bad rule: %v", name, err)
	}
	return &profile, nil
}

func (c Catalog) agent(name string) (Agent, error) {
	agent, configured := c.Agents[name]
	command, known := acp.Known(name)
	switch {
	case agent.Provider != nil || len(agent.Command) > 0:
	case known:
		agent.Command = command
	case configured:
		return agent, fault.New(fault.Invalid, "the agent %q has no command; give it one in the configuration", name)
	default:
		return agent, fault.New(fault.Invalid, "there is no agent %q; add it to the configuration", name)
	}
	return agent, nil
}

func (c Catalog) agentNames() []string {
	return slices.AppendSeq(acp.KnownNames(), maps.Keys(c.Agents))
}

func (c Catalog) servers(names []string) ([]driver.MCPServer, error) {
	var servers []driver.MCPServer
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		server, ok := c.MCPServers[name]
		if !ok {
			return nil, fault.New(fault.Invalid, "there is no MCP server %q; add it to the configuration", name)
		}
		if err := checkServer(server); err != nil {
			return nil, err
		}
		servers = append(servers, server)
	}
	return servers, nil
}

func checkServer(server driver.MCPServer) error {
	switch {
	case server.Name == "":
		return fault.New(fault.Invalid, "an MCP server has no name; give it one")
	case server.Name == ownServer:
		return fault.New(fault.Invalid, "the runtime's own MCP server is named %q; give yours another name", server.Name)
	case (len(server.Command) > 0) == (server.URL != ""):
		return fault.New(fault.Invalid, "the MCP server %q needs either a command or a URL in the configuration", server.Name)
	}
	return nil
}
