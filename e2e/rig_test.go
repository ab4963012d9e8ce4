//go:build e2e && linux

package e2e

import (
	"bufio"
	"bytes"
	"context"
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

	"github.com/agentruntime/agentruntime/e2e/internal/fakemodel"
)

// patience bounds each wait. Only a test that has already failed uses it up.
const patience = 2 * time.Minute

// rig is one test's world: a scratch home, a working folder, a fake model and a runtime server.
type rig struct {
	model *fakemodel.Server
	root  string
	home  string
	work  string

	binary string
	env    []string
	server *exec.Cmd
	log    bytes.Buffer // The servers' stderr.
}

// newRig starts no server, so that a test can write its configuration first.
func newRig(t *testing.T) *rig {
	t.Helper()
	root, err := os.MkdirTemp("", "e2e") //nolint:usetesting // The path of t.TempDir is too long for a Unix socket.
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(root)) })
	root, err = filepath.EvalSymlinks(root)
	require.NoError(t, err)
	here, err := os.Getwd()
	require.NoError(t, err)

	r := &rig{
		model:  &fakemodel.Server{},
		root:   root,
		home:   filepath.Join(root, "home"),
		work:   filepath.Join(root, "work"),
		binary: filepath.Join(here, binaryPath),
	}
	model := httptest.NewServer(r.model)
	t.Cleanup(func() {
		model.CloseClientConnections()
		model.Close()
	})
	r.env = append(agentEnv(model.URL),
		"PATH="+filepath.Join(here, agentsPath)+":"+os.Getenv("PATH"),
		"HOME="+r.home,
		"TMPDIR="+filepath.Join(root, "tmp"),
		"AGENTRUNTIME_HOME="+filepath.Join(root, "state"),
	)
	for _, dir := range []string{"work", "tmp", "state"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, dir), 0o700))
	}
	r.furnishHome(t, model.URL)
	t.Cleanup(func() { r.finish(t) })
	return r
}

func (r *rig) furnishHome(t *testing.T, modelURL string) {
	t.Helper()
	template := os.DirFS("testdata/home")
	require.NoError(t, fs.WalkDir(template, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(template, path)
		writeFile(t, filepath.Join(r.home, path), strings.ReplaceAll(string(text), "MODEL_URL", modelURL))
		return err
	}))
}

func (r *rig) configure(t *testing.T, toml string) {
	t.Helper()
	writeFile(t, filepath.Join(r.root, "state", "config.toml"), toml)
}

// command runs outside the working folder, which is how agents' processes are told from ours.
func (r *rig) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, r.binary, args...)
	cmd.Dir, cmd.Env = r.root, r.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

// run returns the stdout of a verb that must succeed.
func (r *rig) run(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := r.command(deadline(t), args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	require.NoError(t, err, "runtime %s\n%s%s", strings.Join(args, " "), stdout, &stderr)
	return string(stdout)
}

// serve returns once the server listens. The server outlives t, which may be a subtest.
func (r *rig) serve(t *testing.T) {
	t.Helper()
	server := r.command(context.WithoutCancel(t.Context()), "serve")
	server.Stderr = &r.log
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	r.server = server

	defer context.AfterFunc(deadline(t), func() { _ = server.Process.Kill() })()
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err, "the server ended before it listened")
	require.Regexp(t, "^listening on", line)
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
}

// crash is kill -9 of the server alone.
func (r *rig) crash(t *testing.T) {
	t.Helper()
	require.NoError(t, r.server.Process.Kill())
	require.Error(t, r.server.Wait())
	r.server = nil
}

// finish holds every test to the promise that a shutdown is clean and leaves no process.
func (r *rig) finish(t *testing.T) {
	if r.server != nil {
		hung := time.AfterFunc(patience, func() { _ = r.server.Process.Kill() })
		assert.NoError(t, r.server.Process.Signal(syscall.SIGTERM))
		assert.NoError(t, r.server.Wait(), "the server's exit")
		hung.Stop()
	}
	assertGone(t, r.root)
	if !t.Failed() {
		return
	}
	t.Logf("the server's stderr:\n%s", &r.log)
	for i, turn := range r.model.Turns() {
		news := turn.News()
		t.Logf("turn %d: %s, effort %q, %v, ending %q", i, turn.Model, turn.Effort, turn.Markers(), news[max(0, len(news)-300):])
	}
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), patience)
	t.Cleanup(cancel)
	return ctx
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

// step is a subtest that the later ones build on.
func step(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	if !t.Run(name, test) {
		t.FailNow()
	}
}
