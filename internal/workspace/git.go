package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

// ErrNoGit says that the git program is missing.
var ErrNoGit = errors.New("worktrees and checkpoints need git, which is not on the PATH; install it (on Debian: sudo apt-get install git)")

// Check returns git's version, or says why git cannot be used.
func Check(ctx context.Context) (string, error) {
	text, err := git{}.text(ctx, "version")
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(text, "git version ")
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major == 2 && minor < 32 || major < 2 {
		return "", fmt.Errorf("worktrees and checkpoints need git 2.32 or later, and this is %s; install a newer one", version)
	}
	return version, nil
}

var objectID = lazy.Regexp(`^[0-9a-f]{40}$`)

// always overrides every configuration file: no program of a repository's runs, and an index is one file.
var always = [][2]string{
	{"core.hooksPath", os.DevNull}, {"core.fsmonitor", ""}, {"core.untrackedCache", "false"}, {"core.splitIndex", "false"},
	{"core.fsync", "committed,reference"}, {"submodule.recurse", "false"}, {"gc.auto", "0"}, {"maintenance.auto", "false"},
}

// git is a way to run the program. Its methods return changed copies.
type git struct {
	dir    string
	env    []string
	config [][2]string
	stdin  io.Reader
	stderr io.Writer
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) set(key, value string) git {
	g.config = append(slices.Clip(g.config), [2]string{key, value})
	return g
}

func (g git) reading(stdin io.Reader) git {
	g.stdin = stdin
	return g
}

func (g git) given(stdin string) git { return g.reading(strings.NewReader(stdin)) }

func (g git) environment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	// With no protocol allowed, a missing object cannot make git start a remote's helper.
	env = append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_REPLACE_OBJECTS=1", "GIT_ALLOW_PROTOCOL=", "GIT_FLUSH=0")
	config := slices.Concat(always, g.config)
	for i, pair := range config {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, pair[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, pair[1]))
	}
	return append(append(env, fmt.Sprint("GIT_CONFIG_COUNT=", len(config))), g.env...)
}

func (g git) stream(ctx context.Context, stdout io.Writer, args ...string) error {
	var said tail
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = g.dir, g.environment(), g.stdin, stdout, &said, 5*time.Second
	if g.stderr != nil {
		cmd.Stderr = io.MultiWriter(&said, g.stderr)
	}
	switch err := runTied(cmd); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, exec.ErrNotFound):
		return ErrNoGit
	default:
		return fmt.Errorf("git %s: %s (%w)", args[0], said.String(), err)
	}
}

func (g git) run(ctx context.Context, args ...string) error { return g.stream(ctx, nil, args...) }

func (g git) text(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// list splits the output of a command that was given -z.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.text(ctx, args...)
	return splitNUL(out), err
}

// ask runs a command that says no by exit status 1.
func (g git) ask(ctx context.Context, args ...string) (answer string, yes bool, err error) {
	answer, err = g.text(ctx, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return "", false, nil
	}
	return answer, err == nil, err
}

// commit returns the commit that a name stands for, or "".
func (g git) commit(ctx context.Context, name string) (string, error) {
	id, _, err := g.ask(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	return id, err
}

// pipe runs both ends of a pipe, and returns the error of the one that failed first.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	failures := make(chan error, 2)
	go func() {
		err := write(w)
		failures <- err
		_ = w.CloseWithError(err)
	}()
	err := read(r)
	failures <- err
	_ = r.Close()
	first, second := <-failures, <-failures
	if first == nil || errors.Is(first, io.ErrClosedPipe) {
		return second
	}
	return first
}

func splitNUL(text string) []string {
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

func joinNUL(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// tail keeps the end of a program's output.
type tail struct{ kept []byte }

func (t *tail) Write(data []byte) (int, error) {
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-4<<10):]
	return len(data), nil
}

func (t *tail) String() string { return string(bytes.ToValidUTF8(bytes.TrimSpace(t.kept), nil)) }

// bounded collects output, and fails once there is too much of it.
type bounded struct {
	data []byte
	room int64
	full bool
}

func (b *bounded) Write(data []byte) (int, error) {
	if b.full = b.full || int64(len(b.data)+len(data)) > b.room; b.full {
		return 0, io.ErrShortWrite
	}
	b.data = append(b.data, data...)
	return len(data), nil
}
