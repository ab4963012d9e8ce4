//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/agentruntime/agentruntime/internal/app/home"
	"github.com/agentruntime/agentruntime/messages"
)

// asVersion makes the test binary act as the command, of that version. Its server and its agents inherit it.
const asVersion = "RUNTIME_TEST_VERSION"

func TestMain(m *testing.M) {
	if version = os.Getenv(asVersion); version != "" {
		main()
	}
	goleak.VerifyTestMain(m)
}

// user has a scratch home, and types commands.
type user struct {
	*testing.T
	home home.Dir
	cwd  string
	env  []string
}

func newUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	root := t.TempDir()
	u := &user{T: t, home: home.Dir(filepath.Join(root, "h")), cwd: t.TempDir()}
	u.env = []string{
		asVersion + "=v1", "GORACE=atexit_sleep_ms=0 halt_on_error=1", "PATH=" + os.Getenv("PATH"), "HOME=" + root, "NOT_UTF8=\xff",
	}
	t.Cleanup(func() {
		u.ok("shutdown")
		log, _ := os.ReadFile(u.home.Log())
		assert.NotRegexp(t, "DATA RACE|panic", string(log))
	})
	return u
}

// withSession returns a user who has a session named s.
func withSession(t *testing.T, flags ...string) *user {
	t.Helper()
	u := newUser(t)
	u.ok(append([]string{"new", "s", "--agent", "demo"}, flags...)...)
	return u
}

func (u *user) write(path, text string) string {
	require.NoError(u, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u, os.WriteFile(path, []byte(text), 0o700))
	return path
}

func (u *user) command(args ...string) *exec.Cmd {
	program, err := os.Executable()
	require.NoError(u, err)
	// This only turns a hang into a failure.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	cmd := exec.CommandContext(ctx, program, args...)
	u.Cleanup(func() {
		if cancel(); cmd.Process != nil && cmd.ProcessState == nil {
			_ = cmd.Wait()
		}
	})
	cmd.Dir, cmd.Env = u.cwd, append([]string{"AGENTRUNTIME_HOME=" + string(u.home)}, u.env...)
	return cmd
}

type result struct {
	status         int
	stdout, stderr string
}

func (u *user) feed(stdin io.Reader, args ...string) result {
	cmd := u.command(args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	_ = cmd.Run()
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// ok runs a command that must succeed, and returns its stdout.
func (u *user) ok(args ...string) string {
	u.Helper()
	r := u.feed(nil, args...)
	require.Zero(u, r.status, "%v: %s", args, r.stderr)
	return r.stdout
}

// fails runs a command that must exit with the status, and returns its stderr.
func (u *user) fails(status int, args ...string) string {
	u.Helper()
	r := u.feed(nil, args...)
	require.Equal(u, status, r.status, "%v: %s", args, r.stderr)
	return r.stderr
}

func (u *user) info(name string) *messages.SessionInfo {
	info := new(messages.SessionInfo)
	require.NoError(u, protojson.Unmarshal([]byte(u.ok("show", "--json", "--", name)), info))
	return info
}

// endings returns how each run of s ended.
func (u *user) endings() (statuses []string) {
	for line := range strings.Lines(u.ok("events", "s", "--json")) {
		event := new(messages.Event)
		require.NoError(u, protojson.Unmarshal([]byte(line), event))
		if end := event.GetRunEnded(); end != nil {
			statuses = append(statuses, enumWord(end.GetStatus(), "RUN_STATUS_"))
		}
	}
	return statuses
}

// running is a command in progress, with its two outputs as one.
type running struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Reader
	seen   []byte
}

func (u *user) start(args ...string) *running {
	cmd := u.command(args...)
	output, err := cmd.StdoutPipe()
	require.NoError(u, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(u, cmd.Start())
	return &running{Cmd: cmd, t: u.T, output: bufio.NewReader(output)}
}

// working starts a prompt in s, and returns once the agent is at it.
func (u *user) working() *running {
	return u.start("prompt", "s", "@wait").until("Working")
}

func (r *running) until(text string) *running {
	r.t.Helper()
	for from := len(r.seen); !bytes.HasSuffix(r.seen[from:], []byte(text)); {
		b, err := r.output.ReadByte()
		require.NoError(r.t, err, "%q never came, only: %s", text, r.seen)
		r.seen = append(r.seen, b)
	}
	return r
}

// exits waits for the status, and returns all the output.
func (r *running) exits(status int) string {
	r.t.Helper()
	rest, _ := io.ReadAll(r.output)
	_ = r.Wait()
	output := string(r.seen) + string(rest)
	require.Equal(r.t, status, r.ProcessState.ExitCode(), output)
	return output
}

// fifo makes a named pipe, by which an agent's script says that it has started.
func (u *user) fifo() string {
	path := filepath.Join(u.TempDir(), "fifo")
	require.NoError(u, unix.Mkfifo(path, 0o600))
	return path
}
