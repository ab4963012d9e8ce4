package wiring

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/workspace/disk"
	"github.com/agentruntime/agentruntime/store"
)

// ownServer is the name of the runtime's own MCP server.
const ownServer = "agentruntime"

// launcher starts the agents of one set of actors.
type launcher struct {
	*host
	reaper *acp.Reaper
	tools  *tools.Server
	disk   *disk.Disk
	engine *engine.Engine
	store  store.Store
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
	launch, err := h.launch(ctx, start, agent)
	if err != nil {
		return nil, err
	}
	servers = slices.DeleteFunc(servers, func(s driver.MCPServer) bool { return launch.MCPServers[s.Name].Name != "" })
	for _, name := range slices.Sorted(maps.Keys(launch.MCPServers)) {
		servers = append(servers, launch.MCPServers[name])
	}
	servers = h.withCallerServers(start, servers)
	provider := agent.Provider
	if program, ok := provider.(standIn); ok {
		provider = program.standsFor().launched(launch.Command, launch.Env)
	}
	switch {
	case provider == nil:
		provider = h.process(start, launch, agent, catalog)
	case session.GetWorkspace().GetSandbox():
		return nil, fault.New(fault.Workspace, "%s runs inside the runtime, so it cannot be put in a sandbox; choose an agent that is a program", start.Agent)
	}

	turn := new(turn)
	grant := h.tools.Grant
	if session.GetWorkspace().GetSandbox() {
		grant = h.tools.GrantApart
	}
	own, revoke, err := grant(session.GetId(), slices.Concat(h.hostTools(turn), h.delegation(session.GetDelegates()))...)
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
	return granted{Conn: started, turn: turn, revoke: revoke, ended: h.telemetry.AgentStarted()}, nil
}

func (h *launcher) EndStrays(ctx context.Context, session string) error {
	return h.reaper.EndStrays(ctx, session)
}

// granted is an agent whose access to its session's tools ends with it.
type granted struct {
	driver.Conn
	turn          *turn
	revoke, ended func()
}

func (g granted) Close(ctx context.Context) error {
	defer g.ended()
	defer g.revoke()
	return g.Conn.Close(ctx)
}

// Launch is how the host wants an agent started.
type Launch struct {
	Command, Env []string
	MCPServers   map[string]driver.MCPServer
	SkillDirs    []string
}

// Program is embedded by a provider in Go that stands for a program, as testkit's does. No other is announced to the host.
type Program struct {
	command  []string
	launched func(command, env []string) driver.Provider
}

// NewProgram takes what the Launch hook is shown, and what returns the provider for what that hook has left.
func NewProgram(command []string, launched func(command, env []string) driver.Provider) Program {
	return Program{command, launched}
}

func (p Program) standsFor() Program { return p }

type standIn interface{ standsFor() Program }

func (h *launcher) launch(ctx context.Context, start deps.Start, agent Agent) (Launch, error) {
	if program, ok := agent.Provider.(standIn); ok {
		agent.Command = program.standsFor().command
	} else if agent.Provider != nil {
		h.keepSkillDirs(start.Session.GetId(), nil)
		return Launch{}, nil
	}
	launch, err := h.config.Launch(ctx, start.Session, start.Agent, agent.Command, environ.With(h.env(start.Caller), agent.Env))
	for _, server := range launch.MCPServers {
		err = cmp.Or(err, checkServer(server))
	}
	if err != nil {
		failure := fault.From(err, fault.LaunchFailed)
		return Launch{}, fault.Reword(failure, "the host did not launch %s: %s", start.Agent, failure.GetMessage())
	}
	h.keepSkillDirs(start.Session.GetId(), launch.SkillDirs)
	return launch, nil
}

func (h *launcher) process(start deps.Start, launch Launch, agent Agent, catalog Catalog) driver.Provider {
	program := &acp.Agent{
		Name: start.Agent, Command: launch.Command, Env: launch.Env, UnlistedModels: agent.UnlistedModels,
		ErrorPhrases: catalog.ErrorPhrases, Limits: h.limits, Reaper: h.reaper, Logger: h.config.Logger,
		Credit: start.Credit, TempDir: h.config.Dir,
	}
	if start.Session.GetWorkspace().GetSandbox() {
		program.Confine = func(ctx context.Context, spec sandbox.Spec) (_, _ []string, _ error) {
			return h.confineAgent(ctx, start, spec)
		}
	}
	return program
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
