//go:build e2e && linux

package rig

import (
	"bufio"
	"bytes"
	"context"
	"embed"
	"io"
	"io/fs"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/fakemodel"
)

// Patience bounds each wait. Only a test that has already failed uses it up.
const Patience = 3 * time.Minute

// home has the files that point each agent at the fake model.
//
//go:embed all:home
var home embed.FS

// Rig is one test's world: a scratch home, a working folder, a fake model and a runtime server.
type Rig struct {
	Model *fakemodel.Server
	// Root holds the other folders: the user's Home, the runtime's State, and Work for the agents.
	Root, Home, State, Work string
	// Env is the whole environment of each command. A test may add to it.
	Env []string
	// Server is the process that Serve started, until it is stopped.
	Server *exec.Cmd

	binary string
	log    bytes.Buffer // The servers' stderr.
}

// New starts no server, so that a test can write its configuration first.
// The real agents are on the PATH in Env only under [Main], which cuts them off from the network.
func New(t testing.TB) *Rig {
	t.Helper()
	root, err := os.MkdirTemp("", "e2e") //nolint:usetesting // The path of t.TempDir is too long for a Unix socket.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	require.NoError(t, err)

	r := &Rig{
		Model:  &fakemodel.Server{},
		Root:   root,
		Home:   filepath.Join(root, "home"),
		State:  filepath.Join(root, "state"),
		Work:   filepath.Join(root, "work"),
		binary: Binary(t),
	}
	model := httptest.NewServer(r.Model)
	t.Cleanup(func() {
		model.CloseClientConnections()
		model.Close()
	})
	path := os.Getenv("PATH")
	if isolated {
		path = programsOf(t, newest) + ":" + path
	}
	r.Env = append(agentEnv(model.URL),
		"PATH="+path,
		"HOME="+r.Home,
		// Much of an agent's start is Node compiling it.
		"NODE_COMPILE_CACHE="+filepath.Join(Checkout(t), "bin", "node-cache"),
		"TMPDIR="+filepath.Join(root, "tmp"),
		"AGENTRUNTIME_HOME="+r.State,
	)
	for _, dir := range []string{"work", "tmp", "state"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, dir), 0o700))
	}
	r.furnishHome(t, model.URL)
	t.Cleanup(func() { r.finish(t) })
	return r
}

func (r *Rig) furnishHome(t testing.TB, modelURL string) {
	t.Helper()
	template, err := fs.Sub(home, "home")
	require.NoError(t, err)
	require.NoError(t, fs.WalkDir(template, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(template, path)
		WriteFile(t, filepath.Join(r.Home, path), strings.ReplaceAll(string(text), "MODEL_URL", modelURL))
		return err
	}))
}

// Configure writes config.toml.
func (r *Rig) Configure(t testing.TB, toml string) {
	t.Helper()
	WriteFile(t, filepath.Join(r.State, "config.toml"), toml)
}

// Command runs outside the working folder, which is how agents' processes are told from ours.
func (r *Rig) Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir, cmd.Env = r.Root, r.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// Run returns the stdout of a verb that must succeed.
func (r *Rig) Run(t testing.TB, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := r.Command(Deadline(t), args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "runtime %s\n%s%s", strings.Join(args, " "), stdout, &stderr)
	return string(stdout)
}

// Serve returns once the server listens. The server outlives t, which may be a subtest.
func (r *Rig) Serve(t testing.TB, flags ...string) {
	t.Helper()
	server := r.Command(context.WithoutCancel(t.Context()), append([]string{"serve"}, flags...)...)
	server.Stderr = &r.log
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	r.Server = server

	defer context.AfterFunc(Deadline(t), func() { _ = server.Process.Kill() })()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "the server ended before it listened")
	require.Regexp(t, "^listening on", line)
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
}

// Crash is kill -9 of the server alone.
func (r *Rig) Crash(t testing.TB) {
	t.Helper()
	require.NoError(t, r.Server.Process.Kill())
	require.Error(t, r.Server.Wait())
	r.Server = nil
}

// finish holds every test to the promise that a shutdown is clean and leaves no process.
func (r *Rig) finish(t testing.TB) {
	if r.Server != nil {
		hung := time.AfterFunc(Patience, func() { _ = r.Server.Process.Kill() })
		assert.NoError(t, r.Server.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, r.Server.Wait(), "the server's exit")
		hung.Stop()
	}
	AssertGone(t, r.Root)
	if !t.Failed() {
		return
	}
	t.Logf("the server's stderr:\n%s", &r.log)
	for i, turn := range r.Model.Turns() {
		input := turn.LatestInput()
		t.Logf("turn %d: %s, effort %q, %v, ending %q", i, turn.Model, turn.Effort, turn.Markers(), input[max(0, len(input)-300):])
	}
}

// Deadline ends after [Patience], or with the test.
func Deadline(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), Patience)
	t.Cleanup(cancel)
	return ctx
}

// WriteFile makes the folders too.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}
