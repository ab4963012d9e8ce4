package wiring

import (
	"context"
	"os"
	"sync"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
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

func (h *host) Resolve(ctx context.Context, agent, profile string) (*mail.Target, error) {
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return catalog.target(agent, profile)
}

func (h *host) Fallback(ctx context.Context, name string) (*mail.Target, error) {
	catalog, err := h.config.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if _, ok := catalog.Profiles[name]; ok {
		return catalog.target("", name)
	}
	return catalog.target(name, "")
}

func (h *host) Skills(ctx context.Context, session, cwd string) (skills.Source, error) {
	catalog, err := h.config.Catalog(ctx)
	source := skills.Source{Cwd: cwd, Dirs: catalog.SkillDirs, Limits: h.limits}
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
