package wiring

import (
	"context"
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/workspace/disk"
)

// ownServer is the name of the runtime's own MCP server.
const ownServer = "agentruntime"

// launcher starts the agents of one set of actors.
type launcher struct {
	*host
	reaper *acp.Reaper
	tools  *tools.Server
	disk   *disk.Disk
}

func (h *launcher) Start(ctx context.Context, start deps.Start, events driver.Host) (conn driver.Conn, err error) {
	session := start.Session
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	agent, err := catalog.agent(start.Agent)
	if err != nil {
		return nil, err
	}
	servers, err := catalog.servers(slices.Concat(agent.MCPServers, session.GetMcpServers()))
	if err != nil {
		return nil, err
	}
	servers = h.withCallerServers(start, servers)
	provider := agent.Provider
	switch {
	case provider == nil:
		if provider, err = h.process(ctx, start, agent, catalog); err != nil {
			return nil, err
		}
	case session.GetWorkspace().GetSandbox():
		return nil, fault.New(fault.Workspace, "%s runs inside the runtime, so it cannot be put in a sandbox; choose an agent that is a program", start.Agent)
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
	started, err := provider.Start(ctx, driver.Spec{
		Session: session.GetId(), Cwd: session.GetCwd(), AdditionalDirectories: session.GetAdditionalDirectories(), MCPServers: append(servers, own),
	}, events)
	if err != nil {
		return nil, err
	}
	return granted{started, revoke, h.telemetry.AgentStarted()}, nil
}

func (h *launcher) EndStrays(ctx context.Context, session string) error {
	return h.reaper.EndStrays(ctx, session)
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

func (h *launcher) process(ctx context.Context, start deps.Start, agent Agent, catalog Catalog) (driver.Provider, error) {
	name := start.Agent
	command, env, err := h.config.Launch(ctx, start.Session, name, agent.Command, environ.With(h.env(start.Caller), agent.Env))
	if err != nil {
		failure := fault.From(err, fault.LaunchFailed)
		return nil, fault.Reword(failure, "the host did not launch %s: %s", name, failure.GetMessage())
	}
	program := &acp.Agent{
		Name: name, Command: command, Env: env, UnlistedModels: agent.UnlistedModels,
		ErrorPhrases: catalog.ErrorPhrases, Limits: h.limits, Reaper: h.reaper, Logger: h.config.Logger,
	}
	if start.Session.GetWorkspace().GetSandbox() {
		program.Confine = func(ctx context.Context, spec sandbox.Spec) (_, _ []string, _ error) {
			return h.confineAgent(ctx, start, spec)
		}
	}
	return program, nil
}

// withCallerServers adds the servers that a caller brought, but for those whose names are taken.
func (h *host) withCallerServers(start deps.Start, servers []driver.MCPServer) []driver.MCPServer {
	for _, server := range start.Caller.Servers.GetServers() {
		name := server.GetName()
		if name == ownServer || slices.ContainsFunc(servers, func(s driver.MCPServer) bool { return s.Name == name }) {
			h.config.Logger.Warn("a caller's MCP server is left out, as its name is taken", "session", start.Session.GetId(), "server", name)
			continue
		}
		servers = append(servers, driver.MCPServer{
			Name: name, Command: server.GetCommand(), Env: server.GetEnv(), URL: server.GetUrl(), Headers: server.GetHeaders(),
		})
	}
	return servers
}
