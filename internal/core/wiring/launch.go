package wiring

import (
	"context"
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
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	agent, err := catalog.agent(name)
	if err != nil {
		return nil, err
	}
	servers, err := catalog.servers(slices.Concat(agent.MCPServers, session.GetMcpServers()))
	if err != nil {
		return nil, err
	}
	servers = h.withCallerServers(session.GetId(), servers)
	provider := agent.Provider
	if provider == nil {
		if provider, err = h.process(ctx, session, name, agent, catalog); err != nil {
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

func (h *launcher) process(ctx context.Context, session *messages.SessionCreated, name string, agent Agent, catalog Catalog) (driver.Provider, error) {
	command, env, err := h.config.Launch(ctx, session, name, agent.Command, environ.With(h.envs.Of(session.GetId()), agent.Env))
	if err != nil {
		failure := fault.From(err, fault.LaunchFailed)
		return nil, fault.Reword(failure, "the host did not launch %s: %s", name, failure.GetMessage())
	}
	return &acp.Agent{
		Name: name, Command: command, Env: env, UnlistedModels: agent.UnlistedModels,
		ErrorPhrases: catalog.ErrorPhrases, Limits: h.limits, Reaper: h.reaper, Logger: h.config.Logger,
	}, nil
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
