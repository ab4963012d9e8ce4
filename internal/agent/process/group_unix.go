//go:build unix

package process

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/agentruntime/agentruntime/internal/core/lazy"
)

const shell = "/bin/sh"

var shellName = lazy.Regexp(`^[A-Za-z_][A-Za-z0-9_]*$`)

// command holds the program back until a line comes on stdin. The reaper learns of the
// group before that, so at no moment could a killed host leave the program running.
func command(program string, args, env []string) *exec.Cmd {
	script := `exec "$@"`
	carried := make([]string, 0, len(env))
	var odd []string
	for _, entry := range env {
		if name, _, ok := strings.Cut(entry, "="); ok && name != "" && !shellName().MatchString(name) {
			// A shell drops a variable such as "my-flag", so it travels inside another.
			carrier := fmt.Sprintf("AGENTRUNTIME_CARRIED_%d", len(odd))
			odd, entry = append(odd, carrier), carrier+"="+entry
		}
		carried = append(carried, entry)
	}
	if len(odd) > 0 {
		script = fmt.Sprintf(`exec /usr/bin/env -u %s -- "$%s" "$@"`, strings.Join(odd, " -u "), strings.Join(odd, `" "$`))
	}
	return &exec.Cmd{
		Path: shell,
		Args: append([]string{"sh", "-c", "read -r _ && " + script, "sh", program}, args...),
		Env:  carried,
		// A session of its own also keeps the program off the host's terminal.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
}

// group is a process group. Its id is not given out again while it has a member, and
// once it has been seen empty it is never signalled again.
type group struct {
	id     int
	reaper *Reaper

	mu   sync.Mutex
	gone bool
}

func startGroup(cmd *exec.Cmd, stdin *os.File, reaper *Reaper, session string) (*group, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid, reaper: reaper}
	err := reaper.add(g.id)
	if err == nil {
		reaper.mark(g.id, session)
		_, err = stdin.WriteString("\n")
	}
	if err != nil {
		g.kill()
		g.release()
		_ = cmd.Wait()
		return nil, err
	}
	return g, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }

func (g *group) kill() { g.signal(syscall.SIGKILL) }

func (g *group) alive() bool {
	if !g.signal(0) {
		return false
	}
	if onlyZombies(g.id) {
		// A process whose first thread has ended looks like a zombie too.
		g.kill()
		g.release()
		return false
	}
	return true
}

// signal reports whether the group has a member that can be signalled.
func (g *group) signal(signal syscall.Signal) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.gone && syscall.Kill(-g.id, signal) != nil {
		g.forget()
	}
	return !g.gone
}

func (g *group) release() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.gone {
		g.forget()
	}
}

func (g *group) forget() {
	g.gone = true
	g.reaper.remove(g.id)
}
