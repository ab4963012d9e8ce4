package main

import (
	"net"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/agentruntime/agentruntime/internal/app/client"
)

// leaveDescriptors lowers a process's limit, so that it can open no more than so many files.
func leaveDescriptors(t *testing.T, pid, free int) (restore func()) {
	var before unix.Rlimit
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &before))
	limit := 0
	for ; ; limit++ {
		if _, err := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + strconv.Itoa(limit)); err != nil {
			if free--; free < 0 {
				break
			}
		}
	}
	require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(limit), Max: before.Max}, nil))
	return func() { require.NoError(t, unix.Prlimit(pid, unix.RLIMIT_NOFILE, &before, nil)) }
}

func TestWithNoDescriptorsLeftStopWorksAndErrorsNameTheCause(t *testing.T) {
	const cause = "no file descriptors left"
	u := newUser(t)
	server := u.start("serve").until(client.Ready)
	u.ok("new", "s", "--agent", "demo")
	prompt := u.working()

	// These are enough for the call, and too few for an agent's pipes.
	restore := leaveDescriptors(t, server.Process.Pid, 3)
	complaint := u.fails(1, "new", "other", "--agent", "demo")
	require.Contains(t, complaint, cause)
	require.NotContains(t, complaint, "demo")

	// Clients that never call take the rest, and more of them wait than the server has spares.
	for range 16 {
		silent, err := new(net.Dialer).DialContext(t.Context(), "unix", u.home.Socket())
		require.NoError(t, err)
		t.Cleanup(func() { _ = silent.Close() })
	}
	require.Contains(t, u.fails(1, "new", "other", "--agent", "demo"), cause)
	require.Contains(t, u.ok("list"), "running")
	u.ok("stop", "s")
	prompt.exits(exitInterrupted)

	restore()
	u.ok("new", "other", "--agent", "demo")
	u.ok("shutdown")
	server.exits(0)
}

func TestVerbsThatWaitForASlotSaySo(t *testing.T) {
	u := newUser(t)
	u.write(u.home.Config(), "[limits]\nprocesses = 1\n")
	u.ok("new", "parked", "--agent", "demo")
	u.ok("new", "s", "--agent", "demo")
	u.working()

	created := u.start("new", "other", "--agent", "demo").until("waiting for a slot")
	reset := u.start("reset", "parked").until("waiting for a slot")
	u.ok("stop", "s")
	created.exits(0)
	reset.exits(0)
}
