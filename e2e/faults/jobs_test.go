//go:build e2e && linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/storage/pg/pgtest"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

var jobs = flag.Int("jobs", 50, "how many jobs to run, half on a single host and half on a cluster")

const (
	jobsAtOnce = 8
	// mostKills keeps a job below the five deaths in a row that rightly end a run. Its agent is picked on fewer times, to leave some for hosts.
	mostKills, mostAgentKills = 4, 2
)

// Not parallel: the kills take both cores, and could cost another test its time.
func TestJobsFinishThroughKillsOfAgentsHostsAndNodes(t *testing.T) {
	t.Run("host", func(t *testing.T) {
		t.Parallel()
		newShift(t, [][]string{nil}).work(*jobs / 2)
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		database := pgtest.New(t)
		var nodes [][]string
		for range 3 {
			nodes = append(nodes, []string{"--store", database.URL("postgres"), "--cluster", must(pgtest.FreeAddr())})
		}
		newShift(t, nodes).work(*jobs - *jobs/2)
		require.NotContains(t, database.Log(), "deadlock detected")
	})
}

// shift is some servers that share their sessions, and the jobs that they are at.
type shift struct {
	t       *testing.T
	servers []*world
	flags   [][]string

	mu     sync.Mutex
	active []*job
	total  tally
}

// newShift starts a server for each list of flags.
func newShift(t *testing.T, flags [][]string) *shift {
	s := &shift{t: t, flags: flags}
	configuration := fmt.Sprintf(`
[cluster]
lease = "3s"
[agents]
lead.command = [%[1]q, %[2]q, "lead"]
helper.command = [%[1]q, %[2]q, "helper"]
[profiles]
lead = { agent = "lead", delegates = ["helper"] }
helper = { agent = "helper" }`, must(os.Executable()), worker)
	for _, own := range flags {
		w := newWorld(t, configuration)
		w.Serve(t, own...)
		s.servers = append(s.servers, w)
	}
	return s
}

// work does the jobs, and kills at random until they are done.
func (s *shift) work(count int) {
	t, began := s.t, time.Now()
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(jobsAtOnce)
	done := make(chan error, 1)
	go func() {
		for i := 0; i < count && ctx.Err() == nil; i++ {
			group.Go(func() error { return s.do(ctx, i) })
		}
		done <- group.Wait()
	}()

	random := rand.New(rand.NewPCG(*seed, uint64(len(s.servers))))
	var agents, servers int
	// A server lives for a number of jobs and not for a time, so that a slow machine gets through too.
	for due := 1; len(done) == 0; time.Sleep(time.Duration(random.IntN(150)) * time.Millisecond) {
		if finished, ok := s.mayKillServer(due); ok {
			i := random.IntN(len(s.servers))
			s.servers[i].Crash(t)
			s.servers[i].Serve(t, s.flags[i]...)
			servers, due = servers+1, finished+1+random.IntN(jobsAtOnce)
		} else if s.killAgent(random) {
			agents++
		}
	}
	require.NoError(t, <-done)

	left, err := s.servers[0].api.ListSessions(rig.Deadline(t), &messages.ListSessionsRequest{})
	require.NoError(t, err)
	require.Empty(t, left.GetSessions(), "each job's deletion reaches its children")
	rig.AssertGone(t, s.servers[0].Work)
	require.Equal(t, count, s.total.jobs)
	require.NotZero(t, s.total.children)
	require.NotZero(t, s.total.cutShort, "no kill met a turn")
	t.Logf("%v, %d kills of agents and %d of servers: %+v", time.Since(began).Round(time.Second), agents, servers, s.total)
}

func (s *shift) do(ctx context.Context, number int) error {
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	name := fmt.Sprint("job-", number)
	j := &job{servers: s.servers, name: name, folder: filepath.Join(s.servers[0].Work, name), steps: 2 + number%3, tasks: []int{0, 1, 0, 0, 2}[number%5]}
	s.mu.Lock()
	s.active = append(s.active, j)
	s.mu.Unlock()

	err := j.run(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = slices.DeleteFunc(s.active, func(other *job) bool { return other == j })
	s.total.add(j.tally)
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, j.evidence())
	}
	return nil
}

// mayKillServer counts the kill against every job, since any of them may have a session there.
func (s *shift) mayKillServer(due int) (finished int, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.total.jobs < due || len(s.active) == 0 || slices.ContainsFunc(s.active, func(j *job) bool { return j.kills >= mostKills }) {
		return 0, false
	}
	for _, j := range s.active {
		j.kills++
	}
	return s.total.jobs, true
}

// killAgent picks a job, and kills its agent or that of one of its children.
func (s *shift) killAgent(random *rand.Rand) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.active) == 0 {
		return false
	}
	j := s.active[random.IntN(len(s.active))]
	// A start takes longer than a turn, and would get most of the kills.
	if _, err := os.Stat(filepath.Join(j.folder, turnsFile)); j.kills >= mostAgentKills || err != nil && random.IntN(5) > 0 {
		return false
	}
	for pid, command := range rig.ProcessesIn(s.t, j.folder) {
		if strings.Contains(command, " "+worker+" ") && syscall.Kill(pid, syscall.SIGKILL) == nil {
			j.kills++
			return true
		}
	}
	return false
}
