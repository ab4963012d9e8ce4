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

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

var floodMiB = flag.Int("flood", 160, "how many MiB the flooding agent writes")

// capped returns a world whose server must hold less than the given memory, and still works when the test ends.
func capped(t *testing.T, mib int) *world {
	t.Parallel()
	w := serving(t)
	w.prompt("before")
	// The kernel's limit counts what is mapped and not yet used too. It keeps a failing test from harming the machine.
	limit := uint64(mib+256) << 20
	require.NoError(t, unix.Prlimit(w.Server.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}, nil))
	t.Cleanup(func() {
		t.Logf("the server's peak was %d MiB", w.peakMiB())
		assert.Less(t, w.peakMiB(), mib)
		assert.Contains(t, w.prompt("after"), "done")
		assert.Contains(t, w.Run(t, "history", "s"), "before")
	})
	return w
}

// endless is input that can only be refused before its end.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestAnEndlessPromptIsRefused(t *testing.T) {
	w := capped(t, 256)
	output, status := w.try(endless{}, "prompt", "s", "-")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "32 MiB")

	request, err := http.NewRequestWithContext(w.ctx, http.MethodPost, messagesconnect.RuntimeServicePromptProcedure,
		io.MultiReader(strings.NewReader(`{"session": "s", "content": [{"text": "`), endless{}))
	require.NoError(t, err)
	request.Header.Set("Content-Type", "application/json")
	request.ContentLength = -1
	response, err := w.client.RoundTrip(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	reply, _ := io.ReadAll(response.Body)
	assert.Contains(t, string(reply), "32 MiB")
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	w := capped(t, 256)
	assert.Contains(t, w.fails("prompt", "s", "@endless"), "64 MiB")
}

func TestDeepJSONIsRefused(t *testing.T) {
	w := capped(t, 128)
	w.prompt("@nest 190")
	assert.Contains(t, w.fails("prompt", "s", "@nest 5000000"), "200")
}

func TestAHugeOrDeepSkillIsSkipped(t *testing.T) {
	w := capped(t, 128)
	skill := func(name, front string) string {
		path := filepath.Join(w.Work, ".agents", "skills", name, "SKILL.md")
		rig.WriteFile(t, path, "---\nname: "+name+"\n"+front+"\n---\nText.\n")
		return path
	}
	skill("sound", "description: Is read.")
	require.NoError(t, os.Truncate(skill("huge", "description: Is too large."), 16<<30))
	skill("deep", "description: Is too deep.\nmetadata: "+strings.Repeat("[", 5000)+strings.Repeat("]", 5000))

	output, status := w.try(nil, "reload-skills", "s")
	assert.Zero(t, status)
	assert.Contains(t, output, "Is read.")
	assert.Regexp(t, "huge.*(1 MiB|1048576 bytes)", output)
	assert.Regexp(t, "deep.*200", output)
}

func TestAFullQueueIsRefused(t *testing.T) {
	w := capped(t, 128)
	for range 1 + 64 {
		_, err := w.api.Prompt(w.ctx, say("s", "@hang"))
		require.NoError(t, err)
	}
	assert.Contains(t, w.fails("prompt", "s", "one more"), "64")
	w.Run(t, "stop", "s", "--all")
}

func TestAFloodAndASubscriberThatNeverReadsDoNotGrowMemory(t *testing.T) {
	w := capped(t, 128)
	ctx, cancel := context.WithCancel(rig.Deadline(t))
	defer cancel()
	stuck, err := w.api.Watch(ctx, &messages.WatchRequest{Session: "s", Follow: true})
	require.NoError(t, err)

	updates := *floodMiB << 20 / (4 << 10)
	w.Run(t, "prompt", "s", "--no-wait", fmt.Sprint("@tools ", updates))
	w.prompt("this waits for the flood")

	// It has lost nothing.
	var seq uint64
	for calls := 0; calls < updates; {
		require.True(t, stuck.Receive(), stuck.Err())
		for _, event := range stuck.Msg().GetEvents() {
			seq++
			require.Equal(t, seq, event.GetSeq())
			if event.GetToolCall() != nil {
				calls++
			}
		}
	}
}
