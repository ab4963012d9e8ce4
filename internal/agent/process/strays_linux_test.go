package process

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// The test binary also plays the programs that a shell cannot. Each prints a line once it is ready.
func init() {
	if len(os.Args) < 4 || os.Args[1] != "play" {
		return
	}
	var keep any
	switch role, args := os.Args[2], os.Args[3:]; role {
	case "server":
		listener := must(net.Listen(args[0], args[1]))
		worker := exec.Command("sleep", "600")
		_ = must(0, worker.Start())
		fmt.Println(os.Getpid(), worker.Process.Pid, listener.Addr())
		for {
			conn := must(listener.Accept())
			keep = []any{keep, conn}
			fmt.Fprintln(conn, "accepted")
		}
	case "client":
		conn := must(net.Dial(args[0], args[1]))
		must(bufio.NewReader(conn).ReadString('\n'))
		fmt.Println(os.Getpid())
		_, _ = io.Copy(io.Discard, conn)
	case "host":
		// Its agent has ended, as after a park.
		p := must(Start(Config{Command: []string{"sh", "-c", args[0]}, Env: hostPath(), Dir: "/", Reaper: &Reaper{}, Session: "a"}))
		line := must(bufio.NewReader(p.Stdout()).ReadString('\n'))
		p.Stop(context.Background(), 0)
		fmt.Print(os.Getpid(), " ", line)
	}
	time.Sleep(10 * time.Minute)
	os.Exit(0)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	// detached has a session of its own, no parent and no environment.
	detached = `(setsid env -i /bin/sh -c 'echo $$; exec /bin/sleep 600' &); cat`
	stubborn = `(setsid sh -c 'trap "" TERM; echo $$; exec sleep 600' &); cat`
)

func playing(args string) string {
	return fmt.Sprintf(`(setsid '%s' play %s &); cat`, must(os.Executable()), args)
}

func newReaper(t *testing.T) *Reaper {
	reaper := &Reaper{}
	t.Cleanup(func() { require.NoError(t, reaper.Close()) })
	return reaper
}

// parked runs an agent until it has printed the values, and then stops it.
func parked(t *testing.T, reaper *Reaper, session, script string, values ...any) {
	t.Helper()
	p := start(t, Config{Command: []string{"sh", "-c", script}, Env: hostPath(), Reaper: reaper, Session: session})
	_, err := fmt.Fscanln(p.Stdout(), values...)
	require.NoError(t, err)
	p.Stop(context.Background(), termWait)
}

// watched is a process that the test started, held by a pidfd.
type watched int32

func (w *watched) Scan(state fmt.ScanState, _ rune) error {
	token, err := state.Token(true, nil)
	if err != nil {
		return err
	}
	fd, err := unix.PidfdOpen(must(strconv.Atoi(string(token))), 0)
	*w = watched(fd)
	return err
}

func (w watched) endsWithin(limit time.Duration) bool {
	for {
		if n, err := unix.Poll([]unix.PollFd{{Fd: int32(w), Events: unix.POLLIN}}, int(limit.Milliseconds())); err == nil {
			return n > 0
		}
	}
}

func (w watched) gone() bool { return w.endsWithin(0) }

func (w watched) ends() bool { return w.endsWithin(time.Minute) }

func TestStraysOutliveAParkAndEndWithTheirSessionAlone(t *testing.T) {
	reaper, otherRuntime := newReaper(t), newReaper(t)
	var first, second, neighbour, foreign, later watched
	parked(t, reaper, "a", detached, &first)
	parked(t, reaper, "a", stubborn, &second)
	parked(t, reaper, "b", detached, &neighbour)
	parked(t, otherRuntime, "a", detached, &foreign)
	require.NoError(t, reaper.EndStrays(t.Context(), "never had an agent"))
	require.False(t, first.gone() || second.gone())

	require.NoError(t, reaper.EndStrays(t.Context(), "a"))
	require.True(t, first.gone() && second.gone())
	require.False(t, neighbour.gone() || foreign.gone())

	parked(t, reaper, "a", detached, &later)
	require.NoError(t, reaper.Close())
	require.True(t, later.ends() && neighbour.ends())
	require.False(t, foreign.gone())
}

func TestStrayMaySaveBeforeItEnds(t *testing.T) {
	for name, end := range map[string]func(*Reaper) error{
		"delete": func(r *Reaper) error { return r.EndStrays(t.Context(), "a") }, "close": (*Reaper).Close,
	} {
		reaper, saved := newReaper(t), filepath.Join(t.TempDir(), "saved")
		var saver watched
		parked(t, reaper, "a", `(setsid sh -c 'trap ": > `+saved+`; exit" TERM; sleep 600 & echo $$; wait' &); cat`, &saver)
		require.NoError(t, end(reaper))
		require.FileExists(t, saved, name)
	}
}

func TestServerThatAnotherSessionUsesEndsWithItsLastUser(t *testing.T) {
	for _, listen := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", filepath.Join(t.TempDir(), "s")}} {
		reaper := newReaper(t)
		var server, worker, other, own, clientB, clientC watched
		var address string
		parked(t, reaper, "a", playing("server "+listen[0]+" "+listen[1]), &server, &worker, &address)
		parked(t, reaper, "a", detached, &other)
		client := playing("client " + listen[0] + " " + address)
		parked(t, reaper, "a", client, &own)
		parked(t, reaper, "b", client, &clientB)
		parked(t, reaper, "c", client, &clientC)

		require.NoError(t, reaper.EndStrays(t.Context(), "a"))
		require.True(t, other.gone() && own.gone())
		require.NoError(t, reaper.EndStrays(t.Context(), "b"))
		require.True(t, clientB.gone())
		require.False(t, server.gone() || worker.gone() || clientC.gone(), listen[0])

		require.NoError(t, reaper.EndStrays(t.Context(), "c"))
		require.True(t, server.gone() && worker.gone() && clientC.gone(), listen[0])
	}
}

func TestClientOfAnotherSessionsServerIsNotSpared(t *testing.T) {
	for _, listen := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", filepath.Join(t.TempDir(), "s")}} {
		reaper := newReaper(t)
		var server, worker, client watched
		var address string
		parked(t, reaper, "a", playing("server "+listen[0]+" "+listen[1]), &server, &worker, &address)
		parked(t, reaper, "b", playing("client "+listen[0]+" "+address), &client)

		require.NoError(t, reaper.EndStrays(t.Context(), "b"))
		require.True(t, client.gone())
		require.False(t, server.gone())
	}
}

func TestKilledHostLeavesNoStray(t *testing.T) {
	host := exec.Command(must(os.Executable()), "play", "host", stubborn)
	out := must(host.StdoutPipe())
	require.NoError(t, host.Start())
	var self, stray watched
	must(fmt.Fscanln(out, &self, &stray))
	require.False(t, stray.gone())

	require.NoError(t, host.Process.Kill())
	require.Error(t, host.Wait())
	require.True(t, stray.ends())
}

func TestRuntimeThatAnAgentStartedEndsItsOwnStrays(t *testing.T) {
	reaper, script := newReaper(t), filepath.Join(t.TempDir(), "agent")
	require.NoError(t, os.WriteFile(script, []byte(stubborn), 0o600))
	var host, stray watched
	parked(t, reaper, "a", playing("host '. "+script+"'"), &host, &stray)

	now, cancel := context.WithCancel(t.Context())
	cancel()
	require.NoError(t, reaper.EndStrays(now, "a"))
	require.True(t, host.gone())
	require.True(t, stray.ends())
}

func TestStraysEndAtTheDeadlineToo(t *testing.T) {
	reaper := newReaper(t)
	var stray watched
	must(fmt.Fscanln(start(t, Config{Command: []string{"sh", "-c", stubborn}, Env: hostPath(), Reaper: reaper}).Stdout(), &stray))
	reaper.KeepUntil(time.Now())
	require.True(t, stray.ends())
}

// killReaper returns the id of its group once it has a successor.
func killReaper(t *testing.T, reaper *Reaper) int {
	reaper.mu.Lock()
	pid, replaced := reaper.pid, reaper.replaced
	reaper.mu.Unlock()
	require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
	<-replaced
	return pid
}

func TestReaperThatDiedIsReplacedForTheSakeOfStrays(t *testing.T) {
	reaper := newReaper(t)
	var stray watched
	parked(t, reaper, "a", detached, &stray)
	killReaper(t, reaper)
	require.NoError(t, reaper.Close())
	require.True(t, stray.ends())
}

// awaitSleeps waits until the group has so many timers asleep. Nothing announces that.
func awaitSleeps(t *testing.T, group, want int) {
	t.Helper()
	require.Eventually(t, func() bool {
		count := 0
		for _, p := range must(procfs.AllProcs()) {
			if stat, err := p.Stat(); err == nil && stat.PGRP == group && stat.Comm == "sleep" && stat.State != "Z" {
				count++
			}
		}
		return count == want
	}, 30*time.Second, 10*pollEvery)
}

func TestReaperLeavesNoTimerBehind(t *testing.T) {
	reaper := newReaper(t)
	start(t, Config{Command: []string{"cat"}, Env: hostPath(), Reaper: reaper})
	for i := range 1500 {
		reaper.KeepUntil(time.Now().Add(time.Hour))
		// The pauses vary so that some signal comes just before a timer waits.
		time.Sleep(time.Duration(i%50) * 20 * time.Microsecond)
	}
	awaitSleeps(t, reaper.pid, 1)

	awaitSleeps(t, killReaper(t, reaper), 0)

	awaitSleeps(t, reaper.pid, 1)
	require.NoError(t, reaper.Close())
	awaitSleeps(t, reaper.pid, 0)
}
