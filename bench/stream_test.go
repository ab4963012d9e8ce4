//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/agentruntime/agentruntime/messages"
)

// floods are the kinds of update that the scripted agent sends as fast as it can,
// each with how many times faster than sandbox-agent it must reach a client.
var floods = []struct {
	kind, name string
	target     float64
}{
	{"text", "text updates", 30},
	{"varied", "text updates with shuffled keys, escapes and Unicode", 10},
	{"tools", "tool calls", 6},
}

func measureRelay(t *testing.T, to *table) {
	to.head = []string{"from an agent's process to a subscriber", "runtime", "bare pipe", "on the wire", "on disk"}
	count, rounds := size(1500, 200_000), size(1, 5)
	for _, flood := range floods {
		t.Run(flood.kind, func(t *testing.T) {
			dir := t.TempDir()
			h, bare := open(t, dir), openPipe(t)
			s := h.session(asProcess)
			var ours, piped samples
			for range rounds {
				ours.time(func() { require.NoError(t, turn(t.Context(), s, flood.kind, count)) })
				piped.time(func() { bare.prompt(flood.kind, count) })
			}
			h.close()
			each := func(bytes int64) string { return rounded(float64(bytes)/float64(count*rounds)) + " bytes" }
			to.add(flood.name, perSecond(ours.rate(count)), perSecond(piped.rate(count)), each(bare.bytes), each(diskBytes(t, dir)))
		})
	}
}

func diskBytes(t *testing.T, dir string) (total int64) {
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(t, err)
		total += info.Size()
	}
	return total
}

func measureStreams(t *testing.T, to *table, scale int) {
	agent, where, target := asProcess, "each from a process", 0.5
	if scale > 1 {
		// So many processes would measure the machine's memory.
		agent, where, target = inProcess, "in-process", 0.7
	}
	h := open(t, t.TempDir())
	sessions := h.sessions(agent, size(3, 1000*scale))
	alone, each := size(1000, 500_000), size(100, 1000/min(scale, 2))
	h.turns(sessions, "tools", each) // Each agent encodes its updates now, and is not timed for it.
	var one, all samples
	for range size(1, 3/min(scale, 3)) {
		one.time(func() { h.turns(sessions[:1], "tools", alone) })
		all.time(func() { h.turns(sessions, "tools", each) })
	}
	total := all.rate(each * len(sessions))
	to.atLeast(target, total/one.rate(alone), fmt.Sprintf("%s sessions streaming tool calls at once, %s", whole(len(sessions)), where),
		perSecond(total), "one session "+perSecond(one.rate(alone)))
}

func measureLatency(t *testing.T, to *table) {
	to.head = []string{"sessions and their agents", "updates offered", "p50", "p99", "on disk, each"}
	gap := size(time.Millisecond, 100*time.Millisecond)
	for _, row := range []struct {
		count int
		agent string
	}{{1, asProcess}, {100, asProcess}, {1000, asProcess}, {1000, inProcess}} {
		dir, count := t.TempDir(), size(2, row.count)
		h := open(t, dir)
		sessions, chunks := h.sessions(row.agent, count), size(3, 100)
		heard := make([]samples, count)
		var group errgroup.Group
		for i, s := range sessions {
			group.Go(func() error {
				return follow(t.Context(), s, fmt.Sprint("paced ", chunks, gap.Nanoseconds()), func(e *messages.Event) {
					now := time.Now()
					for word := range strings.FieldsSeq(e.GetAgentMessage().GetText()) {
						if sent, err := strconv.ParseInt(word, 10, 64); err == nil {
							heard[i] = append(heard[i], now.Sub(time.Unix(0, sent)))
						}
					}
				})
			})
		}
		require.NoError(t, group.Wait())
		h.close()
		delays := slices.Concat(heard...)
		require.Len(t, delays, count*chunks)
		empty := t.TempDir()
		open(t, empty).close()
		stored := float64(diskBytes(t, dir)-diskBytes(t, empty)) / float64(len(delays))
		to.add(whole(count)+", "+row.agent, perSecond(float64(count)/gap.Seconds()), millis(delays.median()), millis(delays.percentile(99)), rounded(stored)+" bytes")
	}
}
