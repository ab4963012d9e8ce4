package telemetry

import (
	"bytes"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// Host is all that a host gives to a runtime's telemetry. It is exported for the tests outside the package.
type Host struct {
	Registry *prometheus.Registry
	Spans    *tracetest.SpanRecorder
	Provider *sdktrace.TracerProvider
	Logger   *slog.Logger

	mu  sync.Mutex
	log bytes.Buffer
}

func NewHost() *Host {
	h := &Host{Registry: prometheus.NewPedanticRegistry(), Spans: tracetest.NewSpanRecorder()}
	h.Provider = sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(h.Spans))
	h.Logger = slog.New(slog.NewTextHandler(h, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return h
}

func (h *Host) Write(line []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.Write(line)
}

func (h *Host) Log() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

// Metrics maps each series, such as "runs_total failed", to its value or its count of observations.
func (h *Host) Metrics(t *testing.T) map[string]int {
	t.Helper()
	families, err := h.Registry.Gather()
	require.NoError(t, err)
	values := map[string]int{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			name := []string{strings.TrimPrefix(family.GetName(), "agentruntime_")}
			for _, label := range m.GetLabel() {
				name = append(name, label.GetValue())
			}
			values[strings.Join(name, " ")] = int(m.GetCounter().GetValue()+m.GetGauge().GetValue()) + int(m.GetHistogram().GetSampleCount())
		}
	}
	return values
}

// Ended returns the spans of that name, in the order of their ends.
func (h *Host) Ended(name string) []sdktrace.ReadOnlySpan {
	return slices.DeleteFunc(h.Spans.Ended(), func(span sdktrace.ReadOnlySpan) bool { return span.Name() != name })
}

func Attribute(span sdktrace.ReadOnlySpan, key attribute.Key) any {
	set := attribute.NewSet(span.Attributes()...)
	value, _ := set.Value(key)
	return value.AsInterface()
}
