package agentruntime

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/telemetry"
	"github.com/agentruntime/agentruntime/messages"
)

// host is the configuration and the machine, as the actors see them.
type host struct {
	config Config
	limits limits.Limits
	envs   *environ.Sessions
	// callerServers maps a session to its *messages.CallerServers.
	callerServers sync.Map
	telemetry     *telemetry.Telemetry
}

// current returns the configuration whose agents, profiles, servers, phrases and skill folders apply now.
func (h *host) current(ctx context.Context) (config Config, err error) {
	if h.config.Reload == nil {
		return h.config, nil
	}
	defer func() {
		if reason := recover(); reason != nil {
			err = fault.New(fault.Internal, "the Reload hook panicked: %v", reason)
		}
	}()
	config, err = h.config.Reload(ctx)
	if err != nil {
		return Config{}, fault.From(err, fault.Invalid)
	}
	return config, nil
}

func (h *host) Resolve(ctx context.Context, agent, profile string) (*mail.Target, error) {
	config, err := h.current(ctx)
	if err != nil {
		return nil, err
	}
	return config.target(agent, profile)
}

func (h *host) Fallback(ctx context.Context, name string) (*mail.Target, error) {
	config, err := h.current(ctx)
	if err != nil {
		return nil, err
	}
	if _, ok := config.Profiles[name]; ok {
		return config.target("", name)
	}
	return config.target(name, "")
}

func (h *host) Skills(ctx context.Context, session, cwd string) (skills.Source, error) {
	config, err := h.current(ctx)
	source := skills.Source{Cwd: cwd, Dirs: config.SkillDirs, Limits: h.limits}
	if h.config.HomeSkills {
		if source.Home = environ.Get(h.envs.Of(session), "HOME"); source.Home == "" {
			// A user with no home has no skills there.
			source.Home, _ = os.UserHomeDir()
		}
	}
	return source, err
}

func (h *host) Remember(session string, env []string, servers *messages.CallerServers) {
	if len(env) > 0 {
		h.envs.Set(session, env)
	}
	if servers != nil {
		h.callerServers.Store(session, servers)
	}
}

func (h *host) Forget(session string) {
	h.envs.Set(session, nil)
	h.callerServers.Delete(session)
}

func (c Config) target(agent, name string) (*mail.Target, error) {
	profile, ok := c.Profiles[name]
	switch {
	case name == "" && agent == "":
		return nil, fault.New(fault.Invalid, "name an agent or a profile; the agents are: %s", list(c.agentNames()))
	case name == "":
		profile = Profile{Agent: agent}
	case !ok:
		return nil, fault.New(fault.Invalid, "there is no profile %q; add it to the configuration, or choose one of: %s",
			name, list(slices.Collect(maps.Keys(c.Profiles))))
	case profile.Agent == "":
		return nil, fault.New(fault.Invalid, "the profile %q names no agent; give it one in the configuration", name)
	case agent != "" && agent != profile.Agent:
		return nil, fault.New(fault.Invalid, "the profile %q is for %s, not %s; name only one of the two", name, profile.Agent, agent)
	}
	if _, err := c.agent(profile.Agent); err != nil {
		return nil, err
	}
	return &mail.Target{
		Agent: profile.Agent, Profile: name, Permissions: profile.Permissions,
		Config:    &messages.Settings{Model: profile.Model, Mode: profile.Mode, Options: maps.Clone(profile.Options)},
		Fallbacks: slices.Clone(profile.Fallback), MCPServers: slices.Clone(profile.MCPServers),
	}, nil
}

func (c Config) agent(name string) (Agent, error) {
	agent, configured := c.Agents[name]
	command, known := acp.Known(name)
	switch {
	case agent.Provider != nil || len(agent.Command) > 0:
	case known:
		agent.Command = command
	case configured:
		return agent, fault.New(fault.Invalid, "the agent %q has no command; give it one in the configuration", name)
	default:
		return agent, fault.New(fault.Invalid, "there is no agent %q; add it to the configuration, or choose one of: %s", name, list(c.agentNames()))
	}
	return agent, nil
}

func (c Config) agentNames() []string { return slices.AppendSeq(acp.KnownNames(), maps.Keys(c.Agents)) }

func list(names []string) string {
	if len(names) == 0 {
		return "(none)"
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", ")
}
