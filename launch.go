package agentruntime

import (
	"context"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// ownServer is the name of the runtime's own MCP server.
const ownServer = "agentruntime"

// launcher starts the agents of one set of actors.
type launcher struct {
	*host
	reaper *acp.Reaper
	tools  *tools.Server
}

func (h *launcher) Start(ctx context.Context, session *messages.SessionCreated, name string, events driver.Host) (conn driver.Conn, err error) {
	config, err := h.current(ctx)
	if err != nil {
		return nil, err
	}
	agent, err := config.agent(name)
	if err != nil {
		return nil, err
	}
	servers, err := config.servers(slices.Concat(agent.MCPServers, session.GetMcpServers()))
	if err != nil {
		return nil, err
	}
	servers = h.withCallerServers(session.GetId(), servers)
	provider := agent.Provider
	if provider == nil {
		if provider, err = h.process(ctx, session, name, agent, config); err != nil {
			return nil, err
		}
	}

	own, revoke, err := h.tools.Grant(session.GetId())
	if err != nil {
		return nil, err
	}
	defer func() {
		if conn == nil {
			revoke()
		}
	}()
	started, err := provider.Start(ctx, driver.Spec{Session: session.GetId(), Cwd: session.GetCwd(), MCPServers: append(servers, own)}, events)
	if err != nil {
		return nil, err
	}
	return granted{started, revoke, h.telemetry.AgentStarted()}, nil
}

// granted is an agent whose access to its session's tools ends with it.
type granted struct {
	driver.Conn
	revoke, ended func()
}

func (g granted) Close(ctx context.Context) error {
	defer g.ended()
	defer g.revoke()
	return g.Conn.Close(ctx)
}

func (h *launcher) process(ctx context.Context, session *messages.SessionCreated, name string, agent Agent, config Config) (driver.Provider, error) {
	launch := &Launch{
		SessionID: session.GetId(), SessionName: session.GetName(), Labels: maps.Clone(session.GetLabels()), Cwd: session.GetCwd(),
		Agent: name, Command: slices.Clone(agent.Command), Env: environ.With(h.envs.Of(session.GetId()), agent.Env),
	}
	if h.config.Launch != nil {
		if err := h.config.Launch(ctx, launch); err != nil {
			failure := fault.From(err, fault.LaunchFailed)
			return nil, fault.Reword(failure, "the host did not launch %s: %s", name, failure.GetMessage())
		}
	}
	return &acp.Agent{
		Name: name, Command: launch.Command, Env: launch.Env, UnlistedModels: agent.UnlistedModels,
		ErrorPhrases: config.ErrorPhrases, Limits: h.limits, Reaper: h.reaper, Logger: h.config.Logger,
	}, nil
}

func (c Config) servers(names []string) ([]driver.MCPServer, error) {
	var servers []driver.MCPServer
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		server, ok := c.MCPServers[name]
		switch {
		case !ok:
			return nil, fault.New(fault.Invalid, "there is no MCP server %q; add it to the configuration, which has: %s",
				name, list(slices.Collect(maps.Keys(c.MCPServers))))
		case name == ownServer:
			return nil, fault.New(fault.Invalid, "the runtime's own MCP server is named %q; give yours another name", name)
		case (len(server.Command) > 0) == (server.URL != ""):
			return nil, fault.New(fault.Invalid, "the MCP server %q needs either a command or a URL in the configuration", name)
		}
		servers = append(servers, driver.MCPServer{Name: name, Command: server.Command, Env: server.Env, URL: server.URL, Headers: server.Headers})
	}
	return servers, nil
}

// withCallerServers adds the servers that a caller brought, but for those whose names are taken.
func (h *host) withCallerServers(session string, servers []driver.MCPServer) []driver.MCPServer {
	stored, _ := h.callerServers.Load(session)
	brought, _ := stored.(*messages.CallerServers)
	for _, server := range brought.GetServers() {
		name := server.GetName()
		if name == ownServer || slices.ContainsFunc(servers, func(s driver.MCPServer) bool { return s.Name == name }) {
			h.config.Logger.Warn("a caller's MCP server is left out, as its name is taken", "session", session, "server", name)
			continue
		}
		servers = append(servers, driver.MCPServer{
			Name: name, Command: server.GetCommand(), Env: server.GetEnv(), URL: server.GetUrl(), Headers: server.GetHeaders(),
		})
	}
	return servers
}
