//go:build linux && e2e

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
)

func runTests(m *testing.M) { rig.Main(m) }

func peerMeasurements() []measurement {
	return []measurement{
		{"peers-updates", measureUpdates, shown}, {"peers-command", measureCommand, shown}, {"real", measureReal, leftOut},
	}
}

func peer(t *testing.T, path string) string {
	path = filepath.Join(rig.Checkout(t), "bench/peers/node_modules", path)
	require.FileExists(t, path, "the peers are not installed; run: make bench")
	return path
}

// serve starts the built binary, with a session on the scripted agent.
func serve(t *testing.T) rig.Session {
	r := rig.New(t)
	r.Configure(t, fmt.Sprintf("[agents.scripted]\ncommand = [%q]\n", os.Getenv(agentVariable)))
	return r.Start(t, "--agent", "scripted")
}

// measureUpdates times the runtime as a whole command, from its start to its exit.
func measureUpdates(t *testing.T, to *table, scale int) {
	s := serve(t)
	other, bare := startSandboxAgent(t, s.Rig), openPipe(t)
	// Its rate does not rise with the count, and the full count would take it minutes.
	count, peerCount := size(1500, 200_000*scale), size(100, 50_000)
	for _, flood := range floods {
		var ours, theirs, piped samples
		for range size(1, 3/min(scale, 3)) {
			var out words
			command := s.Command(rig.Deadline(t), "prompt", rig.SessionName, fmt.Sprint(flood.kind, " ", count))
			command.Stdout = &out
			before := s.Info(t).GetLastSeq()
			ours.time(func() { require.NoError(t, command.Run()) })
			if flood.kind == "tools" {
				require.Greater(t, s.Info(t).GetLastSeq()-before, uint64(count))
			} else {
				require.Equal(t, count, int(out))
			}
			theirs.time(func() { other.prompt(flood.kind, peerCount) })
			piped.time(func() { bare.prompt(flood.kind, count) })
		}
		to.atLeast(flood.target, ours.rate(count)/theirs.rate(peerCount),
			fmt.Sprintf("%s %s, from an agent to `prompt`, all stored", whole(count), flood.name), perSecond(ours.rate(count)),
			fmt.Sprintf("sandbox-agent %s; pipe %s", perSecond(theirs.rate(peerCount)), perSecond(piped.rate(count))))
	}
}

// words counts the updates in a reply by one letter, which no write can split.
type words int

func (w *words) Write(text []byte) (int, error) {
	*w += words(strings.Count(string(text), "w"))
	return len(text), nil
}

// measureCommand scales the number of commands, and so the length of the runtime's session.
func measureCommand(t *testing.T, to *table, scale int) {
	s, program := serve(t), peer(t, ".bin/acpx")
	acpx := func(args ...string) string {
		command := exec.CommandContext(rig.Deadline(t), program,
			append([]string{"--agent", os.Getenv(agentVariable), "--ttl", "60", "--format", "quiet"}, args...)...)
		command.Dir, command.Env = s.Work, s.Env
		out, err := command.CombinedOutput()
		require.NoError(t, err, "acpx needs Node 22.13 or later on the PATH: %s", out)
		return string(out)
	}
	acpx("sessions", "new")
	defer acpx("sessions", "close")
	if *full {
		acpx("prompt", "hello") // This one starts its agent.
	}
	var ours, theirs samples
	for range size(1, 3) {
		theirs.time(func() { require.Contains(t, acpx("prompt", "hello"), "word one") })
		for range size(1, 10*scale) {
			ours.time(func() { require.Contains(t, s.Do(t, "prompt", "hello"), "word one") })
		}
	}
	to.atLeast(100, ratio(theirs.median(), ours.median()), fmt.Sprintf("one `prompt` command on a live session, of %d", len(ours)),
		millis(ours.median()), "acpx "+millis(theirs.median()))
}
