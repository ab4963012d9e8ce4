package process

import (
	"context"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// stray is a live process that has a mark.
type stray struct {
	pid, parent int
	// started tells it from a later process with the same id.
	started uint64
	mark    mark
}

type identity struct {
	pid     int
	started uint64
}

func (s stray) identity() identity { return identity{s.pid, s.started} }

// EndStrays ends every process that the session's agents have started so far, by SIGTERM and then
// SIGKILL, and returns once they are gone. A context that is done cuts straight to SIGKILL.
// Call it when the agent has been closed. An agent that starts after the call has begun is safe from it.
//
// It spares a server to which another session's process is connected. That session's call ends it later.
func (r *Reaper) EndStrays(ctx context.Context, session string) error {
	ending := r.takeMarks(session)
	if len(ending) == 0 {
		return nil
	}
	var spared map[identity]bool
	termed := map[identity]bool{}
	began, killed := time.Now(), time.Time{}
	for pause := pollEvery; ; pause = min(2*pause, 10*pollEvery) {
		// Each pass looks afresh, as a stray may fork while it is being ended.
		strays, err := findMarked(func(m mark) bool { return slices.Contains(ending, m) })
		if err == nil && spared == nil && len(strays) > 0 {
			spared, err = r.spare(session, strays)
		}
		if err != nil {
			r.keepMarks(session, ending...)
			return fmt.Errorf("look for the processes that the agent left: %w", err)
		}
		strays = without(strays, spared)
		if len(strays) == 0 {
			return nil
		}
		if !killed.IsZero() && time.Since(killed) > killWait {
			r.keepMarks(session, ending...)
			return fmt.Errorf("process %d, which the agent started, does not end; it may be another user's, so end it by hand", strays[0].pid)
		}
		if killed.IsZero() && (ctx.Err() != nil || time.Since(began) > termWait) {
			killed = time.Now()
		}
		for _, s := range strays {
			if !killed.IsZero() {
				s.signal(syscall.SIGKILL)
			} else if !termed[s.identity()] {
				s.signal(syscall.SIGTERM)
			}
			termed[s.identity()] = true
		}
		time.Sleep(pause)
	}
}

func (r *Reaper) takeMarks(session string) []mark {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := r.marks.of(session)
	delete(r.marks.current, session)
	delete(r.marks.kept, session)
	return taken
}

func (r *Reaper) keepMarks(session string, kept ...mark) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.marks.keep(session, kept...)
}

func findMarked(wanted func(mark) bool) ([]stray, error) {
	all, err := procfs.AllProcs()
	var found []stray
	for _, p := range all {
		if m := markOf(p.PID); wanted(m) {
			// A process whose first thread has ended looks like a zombie too.
			if stat, err := p.Stat(); err == nil && (stat.State != "Z" || stat.NumThreads > 1) {
				found = append(found, stray{pid: p.PID, parent: stat.PPID, started: stat.Starttime, mark: m})
			}
		}
	}
	return found, err
}

// signal takes a handle and only then checks the mark, so it cannot reach a process that has since been given the id.
func (s stray) signal(signal syscall.Signal) {
	p, err := os.FindProcess(s.pid)
	if err != nil {
		return
	}
	if markOf(s.pid) == s.mark {
		_ = p.Signal(signal) // The next pass shows whether it ended.
	}
	_ = p.Release()
}
