//go:build e2e && linux

package rig

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// grace is far more than the 5 s in which the runtime ends an agent, to allow for a loaded machine.
const grace = 30 * time.Second

// ProcessesIn maps the id of each live process that works in or under dir to its command line.
// Unlike a walk down from the server, this finds orphans too.
func ProcessesIn(t testing.TB, dir string) map[int]string {
	t.Helper()
	return processes(t, func(proc string) bool {
		cwd, _ := os.Readlink(proc + "/cwd")
		return strings.HasPrefix(cwd+"/", dir+"/")
	})
}

// EndAll ends every process that has the rig's home, such as the servers that verbs start in the background.
func (r *Rig) EndAll(t testing.TB) {
	t.Helper()
	started := processes(t, func(proc string) bool {
		env, _ := os.ReadFile(proc + "/environ")
		return slices.Contains(strings.Split(string(env), "\x00"), "HOME="+r.Home)
	})
	for pid := range started {
		_ = unix.Kill(pid, unix.SIGTERM) // It may have ended since.
	}
	limit := time.Now().Add(grace)
	for pid := range started {
		require.NoError(t, awaitExit(pid, limit))
	}
}

// processes gives match each process's folder in /proc. Reading there fails
// for a process that has ended or is another user's, and neither counts.
func processes(t testing.TB, match func(proc string) bool) map[int]string {
	t.Helper()
	entries, err := os.ReadDir("/proc")
	require.NoError(t, err)
	found := map[int]string{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if match("/proc/" + entry.Name()) {
			args, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
			found[pid] = strings.ReplaceAll(string(args), "\x00", " ")
		}
	}
	return found
}

// EndsAgent checks that an action leaves no process of the live agent, nor any child of one.
func (r *Rig) EndsAgent(t testing.TB, action func()) {
	t.Helper()
	require.NotEmpty(t, ProcessesIn(t, r.Work), "no agent is live")
	action()
	AssertGone(t, r.Work)
}

// AssertGone waits for every process in dir to end. It reports and kills those that do not.
func AssertGone(t testing.TB, dir string) {
	t.Helper()
	limit := time.Now().Add(grace)
	for pid := range ProcessesIn(t, dir) {
		require.NoError(t, awaitExit(pid, limit))
	}
	for pid, args := range ProcessesIn(t, dir) {
		t.Errorf("process %d is left: %s", pid, args)
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

// awaitExit returns when a process, which need not be our child, has ended, or at the limit.
func awaitExit(pid int, limit time.Time) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) || errors.Is(err, unix.EINVAL) {
		return nil // It has been reaped, or is being reaped.
	} else if err != nil {
		return err
	}
	for {
		_, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(max(0, time.Until(limit).Milliseconds())))
		if !errors.Is(err, unix.EINTR) {
			return errors.Join(err, unix.Close(fd))
		}
	}
}
