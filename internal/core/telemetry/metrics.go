package telemetry

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// countLimit is well under the 10 seconds that Prometheus gives a scrape.
const countLimit = 3 * time.Second

// counter is a store that knows how many sessions it holds.
type counter interface {
	Count(context.Context) (int, error)
}

// metrics is one collector, so that it is registered whole or not at all.
// Every label takes its values from an enum.
type metrics struct {
	logger   *slog.Logger
	counter  atomic.Pointer[counter]
	sessions *prometheus.Desc

	agents          prometheus.Gauge
	runs, transfers *prometheus.CounterVec
	commits         prometheus.Histogram

	restoreFailures, commitFailures, events prometheus.Counter
}

func newMetrics(logger *slog.Logger) *metrics {
	const prefix = "agentruntime_"
	total := func(name, help string) prometheus.CounterOpts {
		return prometheus.CounterOpts{Name: prefix + name + "_total", Help: help}
	}
	m := &metrics{
		logger:          logger,
		sessions:        prometheus.NewDesc(prefix+"sessions", "Sessions in the store.", nil, nil),
		agents:          prometheus.NewGauge(prometheus.GaugeOpts{Name: prefix + "live_processes", Help: "Agents that are running."}),
		runs:            prometheus.NewCounterVec(total("runs", "Runs that ended, by status."), []string{"status"}),
		transfers:       prometheus.NewCounterVec(total("transfers", "Moves to another native session, by reason."), []string{"reason"}),
		restoreFailures: prometheus.NewCounter(total("restore_failures", "Executions that failed because their settings could not be put in force.")),
		commitFailures:  prometheus.NewCounter(total("commit_failures", "Commits in which the store failed. Each try counts.")),
		events:          prometheus.NewCounter(total("events", "Events committed.")),
		commits: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: prefix + "commit_duration_seconds", Help: "Time that the store took for one commit, of any number of sessions.",
			Buckets: []float64{.00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10},
		}),
	}
	// A series that appeared only with its first event would hide that event from rate().
	for _, status := range []messages.RunStatus{
		messages.RunStatus_RUN_STATUS_COMPLETED, messages.RunStatus_RUN_STATUS_FAILED,
		messages.RunStatus_RUN_STATUS_INTERRUPTED, messages.RunStatus_RUN_STATUS_CANCELLED,
	} {
		m.runs.WithLabelValues(statusName(status))
	}
	for reason := range messages.TransferReason_name {
		if reason != 0 {
			m.transfers.WithLabelValues(reasonName(messages.TransferReason(reason)))
		}
	}
	return m
}

func (m *metrics) parts() []prometheus.Collector {
	return []prometheus.Collector{m.agents, m.runs, m.transfers, m.commits, m.restoreFailures, m.commitFailures, m.events}
}

func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- m.sessions
	for _, part := range m.parts() {
		part.Describe(descriptions)
	}
}

func (m *metrics) Collect(samples chan<- prometheus.Metric) {
	for _, part := range m.parts() {
		part.Collect(samples)
	}
	stored := m.counter.Load()
	if stored == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), countLimit)
	defer cancel()
	n, err := (*stored).Count(ctx)
	if err != nil {
		// An invalid sample would fail the whole scrape, just when the rest is most needed.
		m.logger.Warn("the sessions could not be counted", "error", err)
		return
	}
	samples <- prometheus.MustNewConstMetric(m.sessions, prometheus.GaugeValue, float64(n))
}

func (t *Telemetry) count(s *session, e *messages.Event) {
	switch p := e.GetPayload().(type) {
	case *messages.Event_RunEnded:
		t.metrics.runs.WithLabelValues(statusName(p.RunEnded.GetStatus())).Inc()
	case *messages.Event_TransferRecorded:
		t.metrics.transfers.WithLabelValues(reasonName(p.TransferRecorded.GetReason())).Inc()
	case *messages.Event_ExecutionProgressed:
		s.restoring = p.ExecutionProgressed.GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_RESTORING
	case *messages.Event_ExecutionFailed:
		if s.restoring || p.ExecutionFailed.GetCause().GetCode() == fault.SettingRefused {
			t.metrics.restoreFailures.Inc()
		}
		s.restoring = false
	case *messages.Event_ExecutionStarted, *messages.Event_ExecutionReady, *messages.Event_ExecutionStopped:
		s.restoring = false
	}
}
