package sim

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// host is one life of the runtime's process.
type host struct {
	*deps.Deps
	engine    *engine.Engine
	probes    []*probe
	stopped   int
	processes []*process
	// A doomed host dies before the next step.
	doomed, dead              bool
	draining, closing, closed bool
}

var (
	agents   = []string{"a", "b", blind, nameless}
	profiles = map[string]*mail.Target{
		"pa": {Agent: "a", Profile: "pa", Config: &messages.Settings{Model: "large", Mode: "plan"}, Fallbacks: []string{"pb", blind}},
		"pb": {Agent: "b", Profile: "pb", Config: &messages.Settings{Mode: "plan", Options: map[string]string{"effort": "high"}}, Fallbacks: []string{"pa"}},
		"pc": {Agent: "a", Profile: "pc", Config: &messages.Settings{Model: "tiny"}, Fallbacks: []string{"pa", nameless, "b"}},
		"pd": {Agent: "a", Profile: "pd", Fallbacks: []string{"b"}, Delegates: []string{"pd", "pe", "pb"}},
		"pe": {Agent: "b", Profile: "pe", Config: &messages.Settings{Model: "large"}, CarryOn: true, Delegates: []string{"pd", "pf"}},
		"pf": {Agent: "a", Profile: "pf", Config: &messages.Settings{Mode: "plan"}, CarryOn: true, Fallbacks: []string{"pb"}},
	}
)

func target(name string) *mail.Target {
	if profile, ok := profiles[name]; ok {
		copied := *profile
		return &copied
	}
	return &mail.Target{Agent: name}
}

// machine is the [deps.Host] of the simulation. The embedded interface is nil: it
// stands for the methods that only the engine's callers use.
type machine struct {
	deps.Host
	sim *simulation
}

func (machine) Fallback(_ context.Context, name string) (*mail.Target, error) {
	return target(name), nil
}

func (machine) Resolve(_ context.Context, agent, profile string) (*mail.Target, error) {
	return target(cmp.Or(profile, agent)), nil
}

func (machine) Skills(context.Context, string, string, mail.Caller) (skills.Source, error) {
	return skills.Source{}, nil
}

func (m machine) EndStrays(context.Context, string) error {
	m.sim.yield()
	return nil
}

// boot starts a host, and wakes what the last one left unfinished.
func (s *simulation) boot() {
	s.trace("host", "starts")
	s.host = &host{Deps: &deps.Deps{
		System: s.worker.system, Store: faultyStore{s.disk, s}, Host: machine{sim: s}, Disk: fakeDisk{s}, Checker: checker{s}, Hooks: s.hooks,
		Yielded: s.yielded, Passing: s.passing, Executor: s, Clock: s, Limits: s.limits, Logger: slog.New(panicWatch{slog.DiscardHandler, s}),
	}}
	s.loseDisks()
	if len(s.disk.drafts) > 0 {
		// A store frees these by itself.
		s.count("path", "a crash leaves a draft")
		clear(s.disk.drafts)
	}
	s.host.engine = engine.Start(s.host.Deps)
	for _, l := range s.ledgers {
		l.subscribe()
	}
	unfinished, _ := s.disk.List(context.Background(), store.Query{Unfinished: true})
	for _, info := range unfinished {
		s.Go(func() { s.call(s.ledger(info.GetId()), mail.Resume{}) })
	}
}

// kill ends the host at once. Its tasks run out, and nothing that they do has any effect.
func (s *simulation) kill() {
	s.trace("host", "is gone")
	s.host.dead = true
	for _, p := range s.host.processes {
		p.gone = true
	}
	for len(s.tasks) > 0 {
		if t := s.tasks[0]; t.routine != nil {
			s.resume(t)
		} else {
			s.tasks = s.tasks[1:]
		}
	}
	for _, p := range s.host.probes {
		s.host.System.ProcessRegistry.Remove(p.pid)
	}
	s.timers, s.calls = nil, nil
}

// panicWatch is the runtime's log, where a panic that was recovered shows.
type panicWatch struct {
	slog.Handler
	sim *simulation
}

func (panicWatch) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelError }

func (w panicWatch) Handle(_ context.Context, record slog.Record) error {
	attrs := map[string]string{}
	for attr := range record.Attrs {
		attrs[attr.Key] = fmt.Sprint(attr.Value)
	}
	if record.Message == "panic" && attrs["reason"] != injected {
		w.sim.violate("a panic that was not injected: %s\n%s", attrs["reason"], attrs["stack"])
	}
	return nil
}
