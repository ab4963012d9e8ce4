//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/messages"
)

// probeVariable holds a question. Memory is measured in a new process, which has nothing to reuse.
const probeVariable = "BENCH_PROBE"

// question asks for a runtime to be opened in Dir, and given Count live sessions on Agent.
type question struct {
	Dir, Agent string
	Count      int
}

type answer struct {
	Start, List time.Duration
	// Started and Listed are the process's memory after those, and Each is what a session added.
	Started, Listed, Each float64
	// Cores is the share of a core that the process took while its sessions were idle.
	Cores float64
}

func probe(t *testing.T, q question) (a answer) {
	encoded, err := json.Marshal(q)
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	child := exec.CommandContext(t.Context(), self, "-test.run=^TestReport$", "-full="+strconv.FormatBool(*full))
	// The race detector would wait a second at the exit.
	child.Env = append(os.Environ(), probeVariable+"="+string(encoded), "GORACE=atexit_sleep_ms=0")
	out, err := child.CombinedOutput()
	require.NoError(t, err, "%s", out)
	encoded, err = os.ReadFile(filepath.Join(q.Dir, "answer.json"))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(encoded, &a))
	return a
}

// answerProbe reports whether this process is a probe.
func answerProbe(t *testing.T) bool {
	asked := os.Getenv(probeVariable)
	if asked == "" {
		return false
	}
	var (
		q question
		a answer
	)
	require.NoError(t, json.Unmarshal([]byte(asked), &q))
	began := time.Now()
	h := open(t, q.Dir)
	a.Start, a.Started = time.Since(began), memory(t)
	began = time.Now()
	_, err := h.Do(t.Context(), &messages.ListSessionsRequest{})
	a.List, a.Listed = time.Since(began), memory(t)
	require.NoError(t, err)

	if q.Count > 0 {
		// The first session pays for what all of them share.
		h.session(q.Agent)
		before := settledMemory(t)
		sessions := h.sessions(q.Agent, q.Count)
		a.Each = (settledMemory(t) - before) / float64(q.Count)
		window := size(time.Millisecond, 2*time.Second)
		// The store is still indexing the last turns for search.
		time.Sleep(window)
		spent := cpuTime(t)
		time.Sleep(window)
		a.Cores = ratio(cpuTime(t)-spent, window)
		runtime.KeepAlive(sessions)
	}
	encoded, err := json.Marshal(a)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(q.Dir, "answer.json"), encoded, 0o600))
	return true
}

// memory is all that is resident but for files: the heap, stacks, threads and SQLite's caches.
func memory(t *testing.T) float64 { return procBytes(t, "/proc/self/status", "RssAnon") }

func settledMemory(t *testing.T) float64 {
	runtime.GC() // A pool is emptied only by the second collection.
	debug.FreeOSMemory()
	return memory(t)
}

func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func measureIdle(t *testing.T, to *table, scale int) {
	count := size(5, 10_000*scale)
	got := probe(t, question{Dir: t.TempDir(), Agent: inProcess, Count: count})
	to.judge(fmt.Sprintf("memory for each of %s live, idle sessions", whole(count)), kilobytes(got.Each), "", "", "≤ 20 KB", got.Each <= 20_000)
	to.judge("their CPU, all together", fmt.Sprintf("%.3f%% of a core", got.Cores*100), "", "", "none (< 0.1%)", got.Cores < 0.001)
}

func measureProcess(t *testing.T, to *table, scale int) {
	count := size(2, 100*scale)
	got := probe(t, question{Dir: t.TempDir(), Agent: asProcess, Count: count})
	to.judge(fmt.Sprintf("our memory for each of %s agent processes, with its session", whole(count)), kilobytes(got.Each), "", "", "≤ 150 KB", got.Each <= 150_000)
}
