package agentruntime

import (
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/wiring"
	"github.com/agentruntime/agentruntime/messages"
)

// wiring puts the configuration in the core's terms, as the core cannot import this package.
func (c Config) wiring(o *opening) wiring.Config {
	return wiring.Config{
		Dir: c.Dir, Store: c.Store, Cluster: c.Cluster, WorkspaceDir: c.WorkspaceDir, Hidden: c.Sandbox.Hide, HomeSkills: c.HomeSkills, Env: c.Env, Limits: limits.Limits(c.Limits),
		Logger: c.Logger, Metrics: c.Metrics, TracerProvider: c.TracerProvider, ActorSystem: c.ActorSystem, Clock: c.Clock,
		Launch: c.launch, Tools: c.tools(o), Hooks: c.hooks(o), TenantLabel: c.TenantLabel,
		Catalog: func(ctx context.Context) (wiring.Catalog, error) { return c.catalog(ctx, o) },
	}
}

func (c Config) catalog(ctx context.Context, o *opening) (catalog wiring.Catalog, err error) {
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
		Agents: map[string]wiring.Agent{}, Profiles: map[string]mail.Target{}, MCPServers: serversOf(c.MCPServers),
		ErrorPhrases: c.ErrorPhrases, SkillDirs: c.SkillDirs, Checks: checksOf(c.Checks, o),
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
			Instructions: p.Instructions, CarryOn: p.CarryOn, Delegates: slices.Clone(p.Delegates),
		}
	}
	return catalog, nil
}

func serversOf(servers map[string]MCPServer) map[string]driver.MCPServer {
	named := map[string]driver.MCPServer{}
	for name, s := range servers {
		named[name] = driver.MCPServer{Name: name, Command: s.Command, Env: s.Env, URL: s.URL, Headers: s.Headers}
	}
	return named
}

func (c Config) launch(ctx context.Context, session *messages.SessionCreated, agent string, command, env []string) (wiring.Launch, error) {
	launch := &Launch{
		SessionID: session.GetId(), SessionName: session.GetName(), Labels: maps.Clone(session.GetLabels()), Cwd: session.GetCwd(),
		Agent: agent, Command: slices.Clone(command), Env: env, MCPServers: map[string]MCPServer{},
	}
	if c.Launch != nil {
		if err := c.Launch(ctx, launch); err != nil {
			return wiring.Launch{}, err
		}
	}
	return wiring.Launch{Command: launch.Command, Env: launch.Env, MCPServers: serversOf(launch.MCPServers), SkillDirs: slices.Clone(launch.SkillDirs)}, nil
}

func budgetOf(tokens *uint64, cost *float64) *messages.Budget {
	if tokens == nil && cost == nil {
		return nil
	}
	return proto.CloneOf(&messages.Budget{Tokens: tokens, Cost: cost})
}

func durationOf(d *time.Duration) *durationpb.Duration {
	if d == nil {
		return nil
	}
	return durationpb.New(*d)
}

func unlessZero[T ~uint64 | ~int64 | ~float64](value T) *T {
	if value == 0 {
		return nil
	}
	return &value
}
