//go:build linux

package bench

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var (
	full   = flag.Bool("full", false, "measure at full size, and print the report")
	update = flag.Bool("update", false, "with -full, put the rows in docs/performance.md too")
)

// agentVariable holds the scripted agent's path. Its prefix takes it into the network namespace.
const agentVariable = "E2E_BENCH_AGENT"

func TestMain(m *testing.M) {
	if os.Getenv(agentVariable) == "" {
		if err := buildAgent(); err != nil {
			fmt.Fprintln(os.Stderr, "bench:", err)
			os.Exit(1)
		}
	}
	runTests(m)
}

func buildAgent() error {
	path, err := filepath.Abs("../bin/bench-agent")
	if err != nil {
		return err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", path, "./internal/agent")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the scripted agent: %w\n%s", err, out)
	}
	return os.Setenv(agentVariable, path)
}

// measurement adds its rows to a table. Its sizes are multiplied by scale.
type measurement struct {
	name    string
	measure func(t *testing.T, to *table, scale int)
	tenfold tenfold
}

// tenfold says what becomes of a measurement at ten times its size.
type tenfold int

const (
	shown tenfold = iota
	judged
	leftOut
)

func TestReport(t *testing.T) {
	if answerProbe(t) {
		return
	}
	targets, larger := &table{title: "Targets"}, &table{title: "At ten times each size", unjudged: true}
	all := append(peerMeasurements(), []measurement{
		{"turn", measureTurn, shown},
		{"streams", measureStreams, judged},
		{"fairness", measureFairness, judged},
		{"wake", measureWake, shown},
		{"start", measureStart, shown},
		{"finding", measureFinding, leftOut},
		{"idle", measureIdle, shown},
		{"process", measureProcess, shown},
	}...)
	for _, m := range all {
		t.Run(m.name, func(t *testing.T) {
			t.Run("once", func(t *testing.T) { m.measure(t, targets, 1) })
			if to := map[tenfold]*table{shown: larger, judged: targets}[m.tenfold]; *full && to != nil {
				t.Run("tenfold", func(t *testing.T) { m.measure(t, to, 10) })
			}
		})
	}
	relay, latency := &table{title: "Through the library"}, &table{title: "From agent to subscriber"}
	t.Run("relay", func(t *testing.T) { measureRelay(t, relay) })
	t.Run("latency", func(t *testing.T) { measureLatency(t, latency) })
	commits := &table{title: "The store alone"}
	t.Run("store", func(t *testing.T) { measureStore(t, commits) })
	publish(t, targets, larger, relay, latency, commits)
}

// size chooses between the size that shows that a measurement works, and the one that is reported.
func size[N any](tiny, reported N) N {
	if *full {
		return reported
	}
	return tiny
}
