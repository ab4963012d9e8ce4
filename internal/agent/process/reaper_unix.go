//go:build unix

package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// reaperScript keeps a list of groups until its stdin closes. The agents' own stdin closed at the
// same moment, so they get a second to save. An id leaves the list as soon as its group is empty,
// since it may then be given to another.
//
// Its argument, if it has one, is the first digits of this reaper's marks. It ends the strays with
// the groups, and leaves out members of those, as a second SIGTERM may stop a program from saving.
//
// A line may say how many seconds the groups have left. A shell cannot wait for both a line and
// a time, so each such line starts a timer with a copy of the list, and then ends the last one.
// The timer's trap ends the sleep itself, since a signal that comes just before a wait does not
// end the wait. The last line ends the reaper's own group, and so any timer.
const reaperScript = `trap '' HUP INT TERM
marks=$1 groups= timer=
find_strays() {
  strays=
  [ -n "$marks" ] || return 0
  for file in $(grep -ls "^Max file locks  *$marks[0-9]\{9\} " /proc/[0-9]*/limits); do
    read -r stat <"${file%limits}stat" || continue
    pid=${stat%% *}
    set -- ${stat##*) }
    case "$groups " in *" $3 "*) continue; esac
    [ "$1 ${18}" = "Z 1" ] || strays="$strays $pid"
  done
}
signal_all() {
  for group in $groups; do kill -s $1 -- "-$group"; done
  find_strays
  for pid in $strays; do kill -s $1 $pid; done
}
kill_all() {
  signal_all KILL
  groups=
  for again in 1 2 3 4 5; do [ -z "$strays" ] || signal_all KILL; done
}
await() {
  for tick in 1 2 3 4 5 6 7 8 9 10; do
    [ -n "$groups$strays" ] || break
    sleep 0.1
    kept=
    for group in $groups; do kill -s 0 -- "-$group" && kept="$kept $group"; done
    groups=$kept
    [ -z "$strays" ] || find_strays
  done
}
while read -r sign id left; do
  kept=
  for group in $groups; do [ "$group" = "$id" ] || kept="$kept $group"; done
  groups=$kept
  [ "$sign" = + ] && groups="$groups $id"
  last=$timer timer=
  if [ -n "$left" ] && [ -n "$groups" ]; then
    (
      trap 'ended=1' USR1
      sleep "$left" &
      trap 'ended=1; kill -s KILL $!' USR1
      [ -z "$ended" ] || kill -s KILL $!
      wait $! && [ -z "$ended" ] && trap '' USR1 && kill_all
      wait
    ) &
    timer=$!
  fi
  [ -z "$last" ] || kill -s USR1 $last
done
await
signal_all TERM
await
kill_all
kill -s KILL 0`

// restartPause keeps a reaper that cannot stay up from spinning.
const restartPause = 100 * time.Millisecond

// Reaper ends the groups and strays that are left when the host dies. The zero value is ready, and
// starts its process with the first group.
type Reaper struct {
	mu     sync.Mutex
	groups map[int]struct{}
	pipe   *os.File
	pid    int
	// replaced is closed once that process is dead, and has any successor that it needs.
	replaced chan struct{}
	closed   bool
	// deadline is zero unless the host holds a lease.
	deadline time.Time
	watchers sync.WaitGroup
	marks    marks
}

// Close ends the reaper's process, any group that it still knows, and all strays.
func (r *Reaper) Close() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	r.closed = true
	closeAll(r.pipe)
	r.pipe = nil
	r.mu.Unlock()
	r.watchers.Wait()
	return nil
}

// KeepUntil has every group, and with them every stray, killed at the deadline unless it is moved again, even if the host is paused.
func (r *Reaper) KeepUntil(deadline time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deadline = deadline
	if len(r.groups) > 0 {
		_ = r.tell('-', 0) // The successor of a dead reaper is told the deadline too.
	}
}

func (r *Reaper) add(id int) error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return errors.New("the runtime is closed")
	}
	if !r.deadline.IsZero() && !time.Now().Before(r.deadline) {
		return errors.New("the node's lease has run out")
	}
	if r.groups == nil {
		r.groups = map[int]struct{}{}
	}
	r.groups[id] = struct{}{}
	if r.tell('+', id) == nil {
		return nil
	}
	if err := r.start(); err != nil {
		return fmt.Errorf("start the reaper: %w", err)
	}
	return nil
}

func (r *Reaper) remove(id int) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.groups, id)
	_ = r.tell('-', id) // The successor of a dead reaper is told the whole list.
}

func (r *Reaper) tell(sign rune, id int) error {
	var left string
	if !r.deadline.IsZero() {
		left = fmt.Sprintf("%.3f", max(0, time.Until(r.deadline).Seconds()))
	}
	_, err := fmt.Fprintf(r.pipe, "%c %d %s\n", sign, id, left)
	return err
}

// start runs a process in place of none, or of a dead one.
func (r *Reaper) start() error {
	read, write, err := os.Pipe()
	if err != nil {
		return err
	}
	defer closeAll(read)
	cmd := &exec.Cmd{
		Path: shell, Args: []string{"sh", "-c", reaperScript, "agentruntime-reaper", r.marks.prefix()},
		Env: []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}, Dir: "/", Stdin: read,
		// A signal to the host's group or terminal must not reach it.
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := cmd.Start(); err != nil {
		closeAll(write)
		return err
	}
	// If an agent started this host, the reaper must outlast that agent's strays to end its own.
	unmark(cmd.Process.Pid)
	closeAll(r.pipe)
	started, replaced := time.Now(), make(chan struct{})
	r.pipe, r.pid, r.replaced = write, cmd.Process.Pid, replaced
	r.watchers.Go(func() {
		defer close(replaced)
		_ = cmd.Wait()
		// A reaper that was killed leaves its timer, which would go off at a deadline that has since moved.
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		time.Sleep(r.pause(started))
		for !r.replace(write) {
			time.Sleep(restartPause)
		}
	})
	for id := range r.groups {
		if err := r.tell('+', id); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reaper) pause(started time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return 0
	}
	return restartPause - time.Since(started)
}

// replace reports whether the process that read this pipe has a successor, or needs none.
func (r *Reaper) replace(pipe *os.File) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.pipe != pipe || len(r.groups) == 0 && !r.marks.used() || r.start() == nil
}
