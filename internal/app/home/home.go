// Package home is the folder that holds one server's database, socket, lock, log and configuration.
package home

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentruntime/agentruntime/internal/api/guard"
	"github.com/agentruntime/agentruntime/internal/core/tilde"
)

// Dir is the absolute path of a home.
type Dir string

// Find returns the home that the flag names, else AGENTRUNTIME_HOME, else the one in the XDG state folder.
func Find(flag string) (Dir, error) {
	path := cmp.Or(flag, os.Getenv("AGENTRUNTIME_HOME"))
	if path == "" {
		state := os.Getenv("XDG_STATE_HOME")
		if !filepath.IsAbs(state) { // XDG says to ignore a relative path.
			state = "~/.local/state"
		}
		path = state + "/agentruntime"
	}
	path, err := Abs(path)
	if err != nil {
		return "", fmt.Errorf("the runtime's home cannot be found: %w; name one with --home or AGENTRUNTIME_HOME", err)
	}
	return Dir(path), nil
}

// Abs is [filepath.Abs] after [tilde.Expand].
func Abs(path string) (string, error) {
	path, err := tilde.Expand(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// Prepare makes the folder, or makes it private. Whoever can open its socket can run programs as the user.
func (d Dir) Prepare() error {
	if err := d.prepare(); err != nil {
		return fmt.Errorf("%s cannot be the runtime's home: %w; name another with --home or AGENTRUNTIME_HOME", d, err)
	}
	return nil
}

func (d Dir) prepare() error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	info, err := os.Stat(string(d))
	switch {
	case err != nil:
		return err
	case info.Mode()&fs.ModeSticky != 0:
		return errors.New("it is shared with other users")
	case info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows":
		return os.Chmod(string(d), 0o700)
	}
	return nil
}

// Config is the path of the configuration file, unless another is named.
func (d Dir) Config() string { return d.join("config.toml") }

// Socket is the path of the server's socket.
func (d Dir) Socket() string { return d.join("runtime.sock") }

// Token is the path of the token that a server made for itself.
func (d Dir) Token() string { return d.join("token") }

// Log is the path of a background server's log.
func (d Dir) Log() string { return d.join("server.log") }

// PostgresMark is the path of an empty file that says that the last server kept its sessions in PostgreSQL.
func (d Dir) PostgresMark() string { return d.join("store.postgres") }

// Workspaces is where the worktrees and checkpoints of sessions are.
func (d Dir) Workspaces() string { return d.join("workspaces") }

// DemoSessions is where the scripted agent keeps its own sessions.
func (d Dir) DemoSessions() string { return d.join("demo") }

func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// The variables that hold secrets, which a command line would show to every user.
const (
	TokenVariable = guard.TokenVariable
	StoreVariable = "AGENTRUNTIME_STORE"
)

// AgentEnv is this process's environment as agents get it: without the API token and the store's URL,
// and without the entries that a protobuf string cannot hold.
func AgentEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !utf8.ValidString(entry) || name == TokenVariable || name == StoreVariable
	})
}
