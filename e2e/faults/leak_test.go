//go:build e2e && linux

package faults

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

var cycles = flag.Int("cycles", 200, "how many sessions to create, prompt, reset and delete")

func TestCyclesLeakNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "")
	w.Serve(t)
	run := func(count int) {
		group, ctx := errgroup.WithContext(w.ctx)
		group.SetLimit(4)
		for i := range count {
			group.Go(func() error { return w.cycle(ctx, fmt.Sprint("s", i)) })
		}
		require.NoError(t, group.Wait())
		w.client.Close()
	}
	// The first cycles start what then stays: the reaper, the tools' listener and the store's connections.
	run(20)
	before := w.holdings(t)
	run(*cycles)

	// The store's pool of readers may have grown to its limit. A leak of one in ten cycles is more than this.
	const slack = 12
	var after holdings
	// Nothing tells a client when the server has seen its connections close.
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		after = w.holdings(t)
		assert.LessOrEqual(t, after.goroutines, before.goroutines+slack)
		assert.LessOrEqual(t, after.descriptors, before.descriptors+slack)
		assert.Equal(t, 1, after.children, "the reaper alone")
	}, rig.Patience/8, 20*time.Millisecond)
	assert.Empty(t, rig.ProcessesIn(t, w.Work))
	t.Logf("after 20 cycles: %+v; after %d more: %+v", before, *cycles, after)
}

// cycle takes a session through its life. Half of the resets restart the process.
func (w *world) cycle(ctx context.Context, name string) error {
	if _, err := w.api.CreateSession(ctx, &messages.CreateSessionRequest{Name: name, Agent: scripted, Cwd: w.Work}); err != nil {
		return err
	}
	response, err := w.api.Prompt(ctx, say(name, "hello "+name))
	if err != nil {
		return err
	}
	end, err := w.await(ctx, name, response.GetRun())
	if err != nil {
		return err
	} else if end.GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED {
		return fmt.Errorf("the run did not complete: %w", end.GetCause())
	}
	if _, err := w.api.Reset(ctx, &messages.ResetRequest{Session: name, Restart: name[len(name)-1]%2 == 0}); err != nil {
		return err
	}
	_, err = w.api.DeleteSession(ctx, &messages.DeleteSessionRequest{Session: name})
	return err
}

// holdings is what the server has. Its children include those that have ended and were never waited for.
type holdings struct{ goroutines, descriptors, children, residentMiB int }

func (w *world) holdings(t require.TestingT) holdings {
	request, err := http.NewRequestWithContext(w.ctx, http.MethodGet, "/metrics", nil)
	require.NoError(t, err)
	response, err := w.client.RoundTrip(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	h := holdings{
		goroutines:  number(t, `(?m)^go_goroutines (.*)`, string(metrics)),
		descriptors: number(t, `(?m)^process_open_fds (.*)`, string(metrics)),
		residentMiB: number(t, `(?m)^process_resident_memory_bytes (.*)`, string(metrics)) >> 20,
	}
	statuses, err := filepath.Glob("/proc/[0-9]*/status")
	require.NoError(t, err)
	for _, path := range statuses {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", w.Server.Process.Pid)) {
			h.children++
		}
	}
	return h
}
