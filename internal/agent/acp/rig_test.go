//go:build unix

package acp

import (
	"context"
	"encoding/gob"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/driver"
	"github.com/agentruntime/agentruntime/messages"
)

// rig is a scripted agent in a real process, and the host that hears it.
type rig struct {
	recorder
	driver.Conn
	t       *testing.T
	dir     string
	agent   Agent
	spec    driver.Spec
	witness *os.File
}

func scriptedAgent(dir string) Agent {
	return Agent{
		Name: "scripted", Command: []string{must(os.Executable()), "be-agent", dir},
		Env: []string{"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0"},
	}
}

func newRig(t *testing.T, s script) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{t: t, dir: t.TempDir()}
	r.agent, r.spec = scriptedAgent(r.dir), driver.Spec{Session: "test", Cwd: r.dir}
	whole := script{
		"initialize":     hello("scripted", `{"loadSession":true}`),
		"session/new":    {result(`{"sessionId":"s"}`)},
		"session/prompt": {endTurn},
	}
	maps.Copy(whole, s)
	file := must(os.Create(filepath.Join(r.dir, "script")))
	require.NoError(t, gob.NewEncoder(file).Encode(whole))
	require.NoError(t, file.Close())

	witness := filepath.Join(r.dir, "witness")
	require.NoError(t, syscall.Mkfifo(witness, 0o600))
	r.witness = must(os.OpenFile(witness, os.O_RDONLY|syscall.O_NONBLOCK, 0))
	t.Cleanup(func() { _ = r.witness.Close() })
	return r
}

func (r *rig) tryStart() (err error) {
	if r.Conn, err = r.agent.Start(r.t.Context(), r.spec, r.host()); err == nil {
		r.t.Cleanup(func() { require.NoError(r.t, r.Close(r.t.Context())) })
	}
	return err
}

func (r *rig) start() *rig {
	r.t.Helper()
	require.NoError(r.t, r.tryStart())
	return r
}

// open starts the agent, and opens the native session "s".
func (r *rig) open() *rig {
	r.t.Helper()
	id, err := r.start().NewSession(r.t.Context())
	require.NoError(r.t, err)
	require.Equal(r.t, "s", id)
	return r
}

func words(text string) []*messages.Content {
	return []*messages.Content{{Block: &messages.Content_Text{Text: text}}}
}

func (r *rig) prompt() error {
	_, err := r.Prompt(r.t.Context(), "s", words("hello"))
	return err
}

type ending struct {
	turn driver.Turn
	err  error
}

func (r *rig) begin(ctx context.Context, text string) <-chan ending {
	ended := make(chan ending, 1)
	go func() {
		turn, err := r.Prompt(ctx, "s", words(text))
		ended <- ending{turn, err}
	}()
	return ended
}

// received returns the frames with a method that the agent has read. "" selects our replies.
func (r *rig) received(method string) (frames []gjson.Result) {
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(r.dir, "received"))))) {
		if frame := gjson.Parse(line); frame.Get("method").Str == method {
			frames = append(frames, frame)
		}
	}
	return frames
}

// requireChildGone checks, without waiting, that no process holds the witness.
func (r *rig) requireChildGone() {
	r.t.Helper()
	require.NoError(r.t, must(r.witness.SyscallConn()).Control(func(fd uintptr) {
		_, err := syscall.Read(int(fd), make([]byte, 1))
		require.NoError(r.t, err, "the agent's child is alive")
	}))
}

func (r *rig) awaitChildGone() {
	r.t.Helper()
	require.NoError(r.t, syscall.SetNonblock(int(r.witness.Fd()), false))
	_, err := io.ReadAll(r.witness)
	require.NoError(r.t, err)
}

func done() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}
