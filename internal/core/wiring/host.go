package wiring

import (
	"context"
	"os"
	"slices"
	"sync"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/telemetry"
)

// host is the configuration and the machine, as the actors see them.
type host struct {
	config    Config
	limits    limits.Limits
	inherited []string
	telemetry *telemetry.Telemetry
	// skillDirs has the folders that the last launch added, by session, for those that got any.
	skillDirs sync.Map
}

func (h *host) keepSkillDirs(session string, dirs []string) {
	if len(dirs) == 0 {
		h.skillDirs.Delete(session)
	} else {
		h.skillDirs.Store(session, dirs)
	}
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

func (h *host) Skills(ctx context.Context, session, cwd string, caller mail.Caller) (skills.Source, error) {
	catalog, err := h.config.Catalog(ctx)
	source := skills.Source{Cwd: cwd, Dirs: catalog.SkillDirs, Limits: h.limits}
	if dirs, ok := h.skillDirs.Load(session); ok {
		source.Dirs = slices.Concat(dirs.([]string), source.Dirs)
	}
	if h.config.HomeSkills {
		if source.Home = environ.Get(h.env(caller), "HOME"); source.Home == "" {
			// A user with no home has no skills there.
			source.Home, _ = os.UserHomeDir()
		}
	}
	return source, err
}

// env returns the environment that a session's agents inherit.
func (h *host) env(caller mail.Caller) []string {
	if env := caller.Env(); env != nil {
		return environ.Safe(env)
	}
	return h.inherited
}
