package agentruntime

import (
	"context"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// wiring puts the configuration in the core's terms, as the core cannot import this package.
func (c Config) wiring() wiring.Config {
	return wiring.Config{
		Dir: c.Dir, Store: c.Store, Cluster: c.Cluster, WorkspaceDir: c.WorkspaceDir, Hidden: c.Sandbox.Hide, HomeSkills: c.HomeSkills, Env: c.Env, Limits: limits.Limits(c.Limits),
		Logger: c.Logger, Metrics: c.Metrics, TracerProvider: c.TracerProvider, ActorSystem: c.ActorSystem, Clock: c.Clock,
		Catalog: c.catalog, Launch: c.launch,
	}
}

func (c Config) catalog(ctx context.Context) (catalog wiring.Catalog, err error) {
	hidden := c.Sandbox.Hide
	if c.Reload != nil {
		defer func() {
			if reason := recover(); reason != nil {
				err = fault.New(fault.Internal, "the Reload hook panicked: %v", reason)
			}
		}()
		if c, err = c.Reload(ctx); err != nil {
			return catalog, fault.From(err, fault.Invalid)
		}
	}
	catalog = wiring.Catalog{
		Agents: map[string]wiring.Agent{}, Profiles: map[string]mail.Target{}, MCPServers: map[string]driver.MCPServer{},
		ErrorPhrases: c.ErrorPhrases, SkillDirs: c.SkillDirs,
		Sandbox: wiring.Sandbox{Read: c.Sandbox.Read, Write: c.Sandbox.Write, Hide: slices.Concat(hidden, c.Sandbox.Hide)},
	}
	for name, agent := range c.Agents {
		catalog.Agents[name] = wiring.Agent(agent)
	}
	for name, p := range c.Profiles {
		catalog.Profiles[name] = mail.Target{
			Agent: p.Agent, Profile: name, Permissions: p.Permissions,
			Config:    &messages.Settings{Model: p.Model, Mode: p.Mode, Options: maps.Clone(p.Options)},
			Rules:     &messages.PermissionRules{Allow: p.Allow, Deny: p.Deny},
			Workspace: p.Workspace.options(), Setup: p.Setup,
			Fallbacks: slices.Clone(p.Fallback), MCPServers: slices.Clone(p.MCPServers),
		}
	}
	for name, s := range c.MCPServers {
		catalog.MCPServers[name] = driver.MCPServer{Name: name, Command: s.Command, Env: s.Env, URL: s.URL, Headers: s.Headers}
	}
	return catalog, nil
}

func (c Config) launch(ctx context.Context, session *messages.SessionCreated, agent string, command, env []string) (_, _ []string, err error) {
	launch := &Launch{
		SessionID: session.GetId(), SessionName: session.GetName(), Labels: maps.Clone(session.GetLabels()), Cwd: session.GetCwd(),
		Agent: agent, Command: slices.Clone(command), Env: env,
	}
	if c.Launch != nil {
		err = c.Launch(ctx, launch)
	}
	return launch.Command, launch.Env, err
}
