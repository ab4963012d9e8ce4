package wiring

import (
	"cmp"
	"errors"
	"time"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/node"
	"github.com/agentruntime/agentruntime/internal/core/sched"
	"github.com/agentruntime/agentruntime/internal/workspace/disk"
)

// local is a set of actors, and what their agents need. A runtime has one, and a node one for each lease.
type local struct {
	*engine.Engine
	launcher *launcher
	tasks    sched.Goroutines
}

func (h *host) startLocal(on node.Lease) *local {
	l := &local{launcher: &launcher{host: h, reaper: acp.NewReaper()}}
	l.launcher.disk = &disk.Disk{Root: h.config.WorkspaceDir, Skip: h.homes(), Store: on.Store, Setup: l.launcher.setup}
	limits := h.limits
	limits.StoreRetry = cmp.Or(h.config.Limits.StoreRetry, max(on.StoreRetry, limits.StoreRetry))
	l.Engine = engine.Start(&deps.Deps{
		System: h.config.ActorSystem, Store: h.telemetry.Store(on.Store), Feed: on.Feed, Host: l.launcher, Disk: l.launcher.disk,
		Executor: &l.tasks, Clock: h.config.Clock, Limits: limits, Logger: h.config.Logger, Passing: on.Passing, Yielded: on.Yielded,
		Remote: on.Remote, Checker: l.launcher, Hooks: h.config.Hooks, TenantLabel: h.config.TenantLabel,
	})
	l.launcher.engine, l.launcher.store = l.Engine, on.Store
	l.launcher.tools = tools.New(l.Engine, h.config.Logger)
	return l
}

func (l *local) KeepAgentsUntil(deadline time.Time) { l.launcher.reaper.KeepUntil(deadline) }

func (l *local) Close() error {
	l.Engine.Close()
	l.tasks.Wait()
	return errors.Join(l.launcher.tools.Close(), l.launcher.reaper.Close())
}
