// Package telemetry turns what a runtime commits into metrics, spans and log lines.
//
// It watches the store, so it reports only what is on disk, and the actors know nothing of it.
// It passes on numbers, ids, names and codes. No text that a user or an agent wrote leaves
// through it, and so no failure's message either, as that may quote both.
package telemetry

import (
	"errors"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/store"
)

const scope = "github.com/agentruntime/agentruntime"

// Telemetry reports on one runtime.
type Telemetry struct {
	registerer prometheus.Registerer
	metrics    *metrics
	tracer     trace.Tracer
	logger     *slog.Logger
	wanted     bool

	mu sync.Mutex
	// sessions holds only those in the middle of something. It is nil after Close.
	sessions map[string]*session
}

// New registers the metrics. Each argument may be nil.
func New(registerer prometheus.Registerer, provider trace.TracerProvider, logger *slog.Logger) (*Telemetry, error) {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	t := &Telemetry{
		registerer: registerer, metrics: newMetrics(logger), logger: logger, sessions: map[string]*session{},
		wanted: registerer != nil || provider != nil || logger.Handler() != slog.DiscardHandler,
	}
	if provider == nil {
		provider = noop.NewTracerProvider()
	}
	t.tracer = provider.Tracer(scope)
	if registerer == nil {
		return t, nil
	}
	switch err := registerer.Register(t.metrics); {
	case errors.As(err, new(prometheus.AlreadyRegisteredError)):
		return nil, fault.New(fault.Invalid, "another runtime's metrics are in that registry; "+
			"give each runtime a registry of its own, or a label with prometheus.WrapRegistererWith")
	case err != nil:
		return nil, fault.New(fault.Invalid, "the metrics cannot be registered: %v", err)
	}
	return t, nil
}

// Store returns the store through which the runtime must write. The given one's optional
// methods are reached with [optional.Of]. If nothing was configured, it is the given one.
func (t *Telemetry) Store(s store.Store) store.Store {
	if !t.wanted {
		return s
	}
	if c, ok := s.(counter); ok {
		t.metrics.counter.Store(&c)
	}
	return &watched{Wrapper: optional.Wrapper{Store: s}, t: t}
}

// AgentStarted counts an agent as live until ended is called, once or more.
func (t *Telemetry) AgentStarted() (ended func()) {
	t.metrics.agents.Inc()
	return sync.OnceFunc(t.metrics.agents.Dec)
}

// forget ends the open spans of a session that this runtime will write no more of. A node
// that has lost its lease comes here too, as it tries to end its runs and is fenced.
func (t *Telemetry) forget(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.contain()
	if s := t.sessions[id]; s != nil {
		delete(t.sessions, id)
		s.abandon()
	}
}

// Close ends the open spans and unregisters the metrics. Call it before the store is closed.
func (t *Telemetry) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	defer t.contain()
	open := t.sessions
	if open == nil {
		// The registry may hold the next runtime's metrics by now, under the same names.
		return
	}
	t.sessions = nil
	if t.registerer != nil {
		t.registerer.Unregister(t.metrics)
	}
	for _, s := range open {
		s.abandon()
	}
}

// contain keeps a panic in the host's tracer or log handler from failing a write that is on disk.
func (t *Telemetry) contain() {
	if reason := recover(); reason != nil {
		defer func() { _ = recover() }()
		t.logger.Error("the host's tracer or logger panicked", "reason", reason)
	}
}
