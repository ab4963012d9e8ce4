//go:build linux && e2e

package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func TestCodexNeverPassesTheCap(t *testing.T) {
	count, limit := size(4, 500), size(2, 16)
	r, ctx := rig.New(t), t.Context()
	live := &census{t: t, dir: r.Work}
	rt, err := agentruntime.Open(ctx, agentruntime.Config{
		Dir: r.State, Env: r.Env, Limits: agentruntime.Limits{Processes: limit},
		Agents: map[string]agentruntime.Agent{rig.Codex.Name: {Command: []string{rig.Codex.Path(t)}}},
		Launch: func(context.Context, *agentruntime.Launch) error {
			live.take(1)
			return nil
		},
	})
	require.NoError(t, err)
	defer host{rt, t}.close()
	defer live.watch()()

	sessions := make([]*agentruntime.Session, count)
	var created, prompted samples
	atOnce := func(do func(i int) error) func() {
		return func() {
			var group errgroup.Group
			for i := range sessions {
				group.Go(func() error { return do(i) })
			}
			require.NoError(t, group.Wait())
		}
	}
	created.time(atOnce(func(i int) (err error) {
		sessions[i], err = rt.NewSession(ctx, agentruntime.SessionOptions{Agent: rig.Codex.Name, Cwd: r.Work, Model: rig.Codex.Model})
		return err
	}))
	prompted.time(atOnce(func(i int) error {
		run, err := sessions[i].Prompt(ctx, agentruntime.Text(fmt.Sprint("MARKER-s", i)))
		if err != nil {
			return err
		}
		result, err := run.Wait(ctx)
		if err == nil && !strings.Contains(result.Reply, "has read 1 markers") {
			return fmt.Errorf("the reply of session %d is %q", i, result.Reply)
		}
		return err
	}))

	most := live.take(0)
	require.Equal(t, limit, most, "the most agents that were live at once")
	require.Len(t, r.Model.Turns(), count)
	admission := &table{title: "Admission", head: []string{"Codex sessions", "cap", "most live at once", "creating all", "one prompt each, all completed"}}
	admission.add(whole(count), whole(limit), whole(most), rounded(created.median().Seconds())+" s", rounded(prompted.median().Seconds())+" s")
	publish(t, admission)
}

// census counts our child processes in the agents' working folder, and so does not take the runtime's word.
type census struct {
	t    *testing.T
	dir  string
	mu   sync.Mutex
	most int
}

// take counts the live agents and those about to start, and returns the most so far.
func (c *census) take(starting int) int {
	live, ours := starting, fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())
	for pid := range rig.ProcessesIn(c.t, c.dir) {
		// One that has ended meanwhile has no status.
		if status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); strings.Contains(string(status), ours) {
			live++
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.most = max(c.most, live)
	return c.most
}

func (c *census) watch() (stop func()) {
	over := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for ticks := time.Tick(100 * time.Millisecond); ; {
			select {
			case <-ticks:
				c.take(0)
			case <-over:
				return
			}
		}
	})
	return func() {
		close(over)
		watcher.Wait()
	}
}
