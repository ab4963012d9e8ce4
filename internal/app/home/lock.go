package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// ErrServed says that a server already answers on the home's socket.
var ErrServed = errors.New("a server is already running")

// ErrStuck says that Await has run out of patience.
var ErrStuck = errors.New("has neither answered nor exited")

// Patience is how long another server may take to start or to close.
const Patience = 60 * time.Second

// Lock makes this process the home's one server, until unlock or its death. It waits for
// a server that is closing, and returns ErrServed for one that answers.
func (d Dir) Lock(ctx context.Context) (unlock func(), err error) {
	lock := d.lock()
	err = d.Await(ctx, func() (bool, error) {
		if locked, err := lock.TryLock(); locked || err != nil {
			return locked, err
		}
		if !d.Served(ctx) {
			return false, nil
		}
		return false, fmt.Errorf("%w on %s (pid %d); use it, or stop it with: runtime shutdown", ErrServed, d, d.PID())
	})
	if err != nil {
		return nil, err
	}
	unlock = func() {
		_ = os.Remove(d.pidFile())
		_ = lock.Unlock()
	}
	// The id is only for messages and for waiting, so a full disk is left for the store to report.
	_ = os.WriteFile(d.pidFile(), fmt.Appendln(nil, os.Getpid()), 0o600)
	return unlock, nil
}

// Locked reports whether a server is starting, running or closing.
func (d Dir) Locked() (bool, error) {
	lock := d.lock(flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	return !free, lock.Unlock()
}

// PID returns the process id of the newest server, or zero.
func (d Dir) PID() int {
	text, _ := os.ReadFile(d.pidFile())
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Await asks done until it says yes or fails. It is for waiting on another server,
// as no portable call waits for a lock and a socket at once.
func (d Dir) Await(ctx context.Context, done func() (bool, error)) error {
	expired := time.NewTimer(Patience)
	defer expired.Stop()
	for pause := time.Millisecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-expired.C:
			return fmt.Errorf("the server of %s (pid %d) %w in %v; end that process, and try again", d, d.PID(), ErrStuck, Patience)
		case <-time.After(pause):
		}
	}
}

// The lock's file is never removed: two servers could then each lock a file of that name.
func (d Dir) lock(options ...flock.Option) *flock.Flock {
	return flock.New(d.join("server.lock"), options...)
}

func (d Dir) pidFile() string { return d.join("server.pid") }
