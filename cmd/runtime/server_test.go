//go:build unix

package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/app/home"
)

// starts returns how many background servers have served.
func (u *user) starts() int {
	log, err := os.ReadFile(u.home.Log())
	require.NoError(u, err)
	return strings.Count(string(log), "msg=serving")
}

func TestFirstCommandsAtOnceStartOneServer(t *testing.T) {
	u := newUser(t)
	var commands []*running
	for i := range 4 {
		commands = append(commands, u.start("new", fmt.Sprint("s", i), "--agent", "demo"))
	}
	for _, command := range commands {
		command.exits(0)
	}
	assert.Equal(t, 4, strings.Count(u.ok("list", "--json"), "\n"))
	assert.Equal(t, 1, u.starts())
	assert.Contains(t, u.fails(exitFailed, "serve"), "already running")
}

func TestHomeAndSocketArePrivateHoweverDeep(t *testing.T) {
	u := newUser(t)
	u.home = home.Dir(filepath.Join(string(u.home), strings.Repeat("deep", 40)))
	require.NoError(t, os.MkdirAll(string(u.home), 0o755))
	u.ok("list")
	for path, want := range map[string]fs.FileMode{string(u.home): 0o700, u.home.Socket(): 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
	u.ok("shutdown")
	assert.NoFileExists(t, u.home.Socket())
	locked, err := u.home.Locked()
	require.NoError(t, err)
	assert.False(t, locked)
}

func TestTheServerHoldsNoneOfTheCallersPipes(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer func() { _ = reader.Close() }()
	cmd := u.command("list")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = writer, writer, []*os.File{writer}
	require.NoError(t, cmd.Run())
	require.NoError(t, writer.Close())
	_, err = io.ReadAll(reader)
	require.NoError(t, err)
	assert.True(t, u.home.Served(t.Context()))
}

func TestAKilledServerLosesNothing(t *testing.T) {
	u := withSession(t, "--model", "large")
	u.ok("prompt", "s", "MARKER-one")
	client := u.working()
	require.NoError(t, syscall.Kill(u.home.PID(), syscall.SIGKILL))
	assert.Contains(t, client.exits(exitFailed), "closed or died")

	assert.Contains(t, u.ok("prompt", "s", "hello"), "model=large mode=ask effort=low, and remember MARKER-one")
	assert.Equal(t, []string{"completed", "interrupted", "completed"}, u.endings())
}

func TestASignalledServerTellsItsClientsHowTheirRunsEnded(t *testing.T) {
	u := newUser(t)
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		server := u.start("serve").until("listening on")
		name := signal.String()
		u.ok("new", name, "--agent", "demo")
		client := u.start("prompt", name, "@wait", "--json").until("Working")
		require.NoError(t, server.Process.Signal(signal))
		assert.Contains(t, client.exits(exitFailed), `"status":"RUN_STATUS_INTERRUPTED"`)
		server.exits(0)
	}
}

func TestAnIdleServerExitsButNotDuringARun(t *testing.T) {
	u := newUser(t)
	u.write(u.home.Config(), "limits.exit_after = '100ms'")
	u.ok("new", "s", "--agent", "demo")
	u.ok("prompt", "s", "@wait", "--no-wait", "--timeout", "1s")

	lock := flock.New(filepath.Join(string(u.home), "server.lock"))
	require.NoError(t, lock.Lock(), "this waits for the server's exit")
	require.NoError(t, lock.Unlock())
	assert.Contains(t, u.ok("events", "s"), "FAILURE_CODE_TIMED_OUT")
}

func TestNoCommandIsLostOrRepeatedWhileServersComeAndGo(t *testing.T) {
	u := newUser(t)
	u.write(u.home.Config(), "limits.exit_after = '1ms'")
	u.ok("new", "s", "--agent", "demo")
	var workers sync.WaitGroup
	for worker := range 3 {
		workers.Go(func() {
			for i := range 5 {
				// A fork that was carried out twice would fail on its own name.
				r := u.feed(nil, "fork", "s", fmt.Sprint(worker, "-", i))
				assert.Zero(t, r.status, r.stderr)
			}
		})
	}
	workers.Wait()
	assert.Equal(t, 16, strings.Count(u.ok("list", "--json"), "\n"))
	assert.Greater(t, u.starts(), 1)
}

func TestAServerOfAnotherVersionIsReplacedOnlyWhenIdle(t *testing.T) {
	u := withSession(t)
	newer := *u
	newer.env = slices.Concat(u.env, []string{asVersion + "=v2"})
	client := u.working()
	assert.Contains(t, newer.fails(exitFailed, "show", "s"), "server is version v1, this command is version v2")

	u.ok("stop", "s")
	client.exits(exitInterrupted)
	first, second := newer.start("show", "s"), newer.start("list")
	first.exits(0)
	second.exits(0)
	assert.Equal(t, 2, u.starts())
}

func TestAServerWithAConfigurationOfItsOwnIsNotReplaced(t *testing.T) {
	u := newUser(t)
	server := u.start("serve", "--config", u.write(filepath.Join(u.cwd, "mine.toml"), "")).until("listening on")
	newer := *u
	newer.env = slices.Concat(u.env, []string{asVersion + "=v2"})

	assert.Contains(t, newer.fails(exitFailed, "list"), "--config")

	u.ok("shutdown")
	server.exits(0)
}

func TestABrokenConfigurationFailsOnlyWhatNeedsIt(t *testing.T) {
	u := withSession(t)
	u.write(u.home.Config(), "\nprofils = 1")
	want := u.home.Config() + `:2: unknown key "profils"`
	assert.Contains(t, u.fails(exitFailed, "new", "t", "--agent", "demo"), want)
	u.ok("history", "s")
	u.ok("shutdown")
	assert.Contains(t, u.fails(exitFailed, "list"), want)
	assert.Contains(t, u.fails(exitFailed, "serve"), want)
}

func TestTheConfigFlagIsHonouredOrRefused(t *testing.T) {
	u := newUser(t)
	assert.Contains(t, u.fails(exitFailed, "list", "--config", "mine.toml"), "mine.toml does not exist")
	u.write(filepath.Join(u.cwd, "mine.toml"), "profiles.p = { agent = 'demo', model = 'large' }")
	u.ok("new", "s", "--profile", "p", "--config", "mine.toml")
	assert.Equal(t, "large", u.info("s").GetConfig().GetModel())

	other := u.write(filepath.Join(u.cwd, "other.toml"), "")
	assert.Regexp(t, "reads .*mine.toml, not .*other.toml", u.fails(exitFailed, "list", "--config", other))
}
