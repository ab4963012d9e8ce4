//go:build e2e && linux

package cluster

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

var topologies = []string{"sqlite", "postgres", "three-nodes"}

// workload is turns by one client for each session. A turn is a Prompt and a Watch to the run's end.
type workload struct {
	name            string
	sessions, turns int
	prompt          string
}

// BenchmarkStores runs real servers and agent processes, and gives the mean of its rounds. In the
// cluster each turn goes to the next node, so two in three are forwarded.
//
//	go test -tags e2e ./e2e/cluster -run '^$' -bench .
func BenchmarkStores(b *testing.B) {
	for _, w := range []workload{
		{"alone", 1, 300, digest},
		{"busy", 48, 4800, digest},
		{"streaming", 12, 48, burst + " 10000"},
	} {
		for _, topology := range topologies {
			b.Run(w.name+"/"+topology, func(b *testing.B) {
				sessions, totals := deploy(b, topology, w.sessions), map[string]float64{}
				for b.Loop() {
					for unit, value := range measure(sessions, w) {
						totals[unit] += value
					}
				}
				b.ReportMetric(0, "ns/op")
				for unit, total := range totals {
					b.ReportMetric(total/float64(b.N), unit)
				}
			})
		}
	}
}

func TestBenchmarkRunsAtATinySize(t *testing.T) {
	t.Parallel()
	for _, topology := range topologies {
		t.Run(topology, func(t *testing.T) {
			figures := measure(deploy(t, topology, 3), workload{sessions: 3, turns: 6, prompt: burst + " 10"})
			require.Greater(t, figures["events/s"], 10*figures["turns/s"])
			if topology != "sqlite" {
				require.Positive(t, figures["wal-B/turn"])
			}
		})
	}
}

// deploy leaves out the proxies, and returns sessions whose agents are running.
func deploy(t testing.TB, topology string, count int) (sessions []session) {
	c, store := newCluster(t, 15*time.Second), "--store"
	switch topology {
	case "sqlite":
		c.newNode().flags = nil
	case "postgres":
		c.newNode().flags = []string{store, c.db.URL("postgres")}
	default:
		for range 3 {
			n := c.newNode()
			n.name, n.flags = n.listen, []string{store, c.db.URL("postgres"), "--cluster", n.listen}
		}
	}
	c.start(c.nodes...)
	for i := range count {
		s := c.create(c.nodes[0], c.creation(fmt.Sprint("s", i)))
		s.ask(c.nodes[0], digest)
		sessions = append(sessions, s)
	}
	return sessions
}

func measure(sessions []session, w workload) map[string]float64 {
	c := sessions[0].cluster
	times := make([]time.Duration, w.turns)
	var events atomic.Int64
	var clients errgroup.Group
	cpuBefore, walBefore := c.databaseWork()
	nodesBefore, began := c.nodesTime(), time.Now()
	for i, s := range sessions {
		clients.Go(func() error {
			for turn := i; turn < w.turns; turn += len(sessions) {
				via, start := c.nodes[(i+turn/len(sessions))%len(c.nodes)], time.Now()
				response, err := via.Prompt(c.ctx, s.prompt(w.prompt))
				if err != nil {
					return err
				}
				run, err := watch(c.ctx, via, &messages.WatchRequest{Session: s.name, Run: response.GetRun(), Follow: true}, nil)
				if err != nil || len(run) == 0 || run[len(run)-1].GetRunEnded().GetStatus() != completed {
					return errors.Join(errors.New("a run did not complete"), err)
				}
				times[turn] = time.Since(start)
				events.Add(int64(len(run)))
			}
			return nil
		})
	}
	require.NoError(c.t, clients.Wait())
	seconds, turns := time.Since(began).Seconds(), float64(w.turns)
	cpu, wal := c.databaseWork()
	slices.Sort(times)
	figures := map[string]float64{
		"turns/s": turns / seconds, "events/s": float64(events.Load()) / seconds,
		"p50-ms": times[w.turns/2].Seconds() * 1000, "p99-ms": times[w.turns*99/100].Seconds() * 1000,
		"nodes-cpu-ms/turn": (c.nodesTime() - nodesBefore).Seconds() * 1000 / turns,
	}
	if c.nodes[0].flags != nil {
		figures["db-cpu-ms/turn"], figures["wal-B/turn"] = (cpu-cpuBefore).Seconds()*1000/turns, (wal-walBefore)/turns
	}
	return figures
}

// databaseWork returns the processor time that PostgreSQL has used, and the bytes that it has logged.
func (c *cluster) databaseWork() (cpu time.Duration, wal float64) {
	conn := must(pgx.Connect(c.ctx, c.db.URL("postgres")))(c.t)
	require.NoError(c.t, conn.QueryRow(c.ctx, `SELECT (pg_current_wal_insert_lsn() - '0/0')::float8`).Scan(&wal))
	for pid := range rig.ProcessesIn(c.t, c.db.Dir) {
		cpu += c.processorTime(pid)
	}
	require.NoError(c.t, conn.Close(c.ctx))
	return cpu, wal
}

func (c *cluster) nodesTime() (cpu time.Duration) {
	for _, n := range c.nodes {
		cpu += c.processorTime(n.cmd.Process.Pid)
	}
	return cpu
}

// processorTime is zero for a process that has ended, as its time is then its parent's.
func (c *cluster) processorTime(pid int) (cpu time.Duration) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0
	}
	// These are utime, stime, cutime and cstime, in hundredths of a second.
	for _, ticks := range strings.Fields(string(stat))[13:17] {
		cpu += time.Duration(must(strconv.Atoi(ticks))(c.t)) * 10 * time.Millisecond
	}
	return cpu
}
