package sim

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentruntime/agentruntime/messages"
)

const (
	defaultSeeds = 2000
	// traceTail is how many lines of a failing seed's trace are shown without being asked for.
	traceTail     = 150
	progressEvery = 20_000
)

var (
	only  = flag.Uint64("seed", 0, "replay this seed alone, and print its trace")
	first = flag.Uint64("first", 1, "the first seed")
	seeds = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")
	limit = flag.Duration("for", 0, "start no more seeds after this long")
)

func TestMain(m *testing.M) {
	// The heap is small and all garbage, so at the default the collector would hardly rest.
	debug.SetGCPercent(800)
	goleak.VerifyTestMain(m)
}

func TestEverySeedKeepsEveryPromise(t *testing.T) {
	if *only != 0 {
		violation, trace := replay(*only)
		fmt.Print(trace)
		require.Empty(t, violation)
		return
	}
	counts, failed := explore(t)
	if failed != 0 {
		violation, trace := replay(failed)
		lines := strings.Split(trace, "\n")
		t.Fatalf("seed %d: %s\n\n%s\nFor the whole trace: go test ./internal/testing/sim -run TestEverySeed -seed %[1]d -v",
			failed, violation, strings.Join(lines[max(0, len(lines)-traceTail):], "\n"))
	}
	for _, c := range slices.SortedFunc(maps.Keys(counts), func(a, b counter) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.name, b.name))
	}) {
		t.Logf("%12d  %s: %s", counts[c], c.group, c.name)
	}
	if counts[counter{"total", "seeds"}] >= defaultSeeds {
		for _, c := range wanted() {
			assert.NotZero(t, counts[c], "no seed had this %s: %s", c.group, c.name)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	used := newWorker()
	defer used.close()
	for seed := range uint64(30) {
		var once, again strings.Builder
		used.simulate(seed, &once)
		used.simulate(seed, &again)
		require.Equal(t, once.String(), again.String(), "seed %d", seed)

		traced := used.counts[counter{"total", "steps"}]
		used.simulate(seed, nil)
		require.Equal(t, traced/2*3, used.counts[counter{"total", "steps"}], "tracing changes the course of seed %d", seed)
		clear(used.counts)
	}
}

func replay(seed uint64) (violation, lines string) {
	w, trace := newWorker(), &strings.Builder{}
	defer w.close()
	return w.simulate(seed, trace), trace.String()
}

// explore runs the seeds on every core. It returns what happened how often, and the lowest seed that failed.
func explore(t *testing.T) (counts map[counter]int, failed uint64) {
	var (
		taken   atomic.Uint64
		done    atomic.Bool
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	counts, began := map[counter]int{}, time.Now()
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			w := newWorker()
			defer w.close()
			var bad uint64
			for !done.Load() && (*limit == 0 || time.Since(began) < *limit) {
				n := taken.Add(1)
				if n > *seeds {
					break
				}
				if n%progressEvery == 0 {
					t.Logf("%d seeds after %v", n, time.Since(began).Round(time.Second))
				}
				w.counts[counter{"total", "seeds"}]++
				if seed := *first + n - 1; w.simulate(seed, nil) != "" {
					bad = seed
					done.Store(true)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			if bad != 0 && (failed == 0 || bad < failed) {
				failed = bad
			}
			for c, n := range w.counts {
				counts[c] += n
			}
		})
	}
	workers.Wait()
	return counts, failed
}

// wanted lists what must have happened, or a clean run would prove less than it seems to.
func wanted() (all []counter) {
	add := func(group string, names ...string) {
		for _, name := range names {
			if !strings.HasSuffix(name, "_UNSPECIFIED") {
				all = append(all, counter{group, name})
			}
		}
	}
	for _, h := range hazards {
		add("fault", string(h.hazard))
	}
	for _, c := range slices.Concat(commands, hostCommands) {
		add("command", c.name)
	}
	add("transfer", slices.Collect(maps.Values(messages.TransferReason_name))...)
	add("permission", slices.Collect(maps.Values(messages.PermissionOutcome_name))...)
	add("question", slices.Collect(maps.Values(messages.QuestionOutcome_name))...)
	add("recovery", slices.Collect(maps.Values(messages.RecoveryStep_name))...)
	add("run", "RUN_STATUS_COMPLETED", "RUN_STATUS_FAILED", "RUN_STATUS_INTERRUPTED", "RUN_STATUS_CANCELLED")
	add("panic in", "session", "run", "provider", "workspace", "supervision", "admission", "writer")
	add("path", "a handoff", "a handoff leaves items out", "a replay lacks turns", "a refused message is sent again",
		"a prompt is repeated with its key", "a drain ends", "a session is yielded", "a call is turned away", "a stop finds work",
		"an agent makes room", "a rule answers", "a message clears the conversation", "the third prompt is answered",
		"files go back", "a worktree is rebuilt", "a run carries on to its end", "a run waits for a quota", "a run waits for its children",
		"a run completes with a child's result", "a child has a child", "a child is cancelled", "a stop covers a child", "a delete covers a child",
		"a child's request is answered on its parent", "a command is repeated with its key",
		"a conversation is held already", "an adoption loses to another", "a conversation is adopted after its holder has gone",
		"a draft becomes a session", "a draft is discarded", "a crash leaves a draft")
	for _, origin := range messages.Origin_name {
		// Only an adopted history has a gap, and it is read before any actor exists.
		if origin != messages.Origin_ORIGIN_GAP.String() {
			add("message", origin)
		}
	}
	add("failure", "FAILURE_CODE_BUDGET", "FAILURE_CODE_REFUSED", "FAILURE_CODE_CHECK_FAILED", "FAILURE_CODE_SCHEMA")
	return all
}
