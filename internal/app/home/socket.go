package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync"
)

// longestAddress is the longest socket path on macOS, which allows the fewest bytes.
const longestAddress = 103

// Listen opens the socket in place of any that a killed server left. The caller holds the lock.
func (d Dir) Listen(ctx context.Context) (net.Listener, error) {
	if err := os.Remove(d.Socket()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	address, release, err := d.address()
	if err != nil {
		return nil, err
	}
	defer release()
	inner, err := (&net.ListenConfig{Control: restrictSocket}).Listen(ctx, "unix", address)
	if err != nil {
		return nil, err
	}
	inner.(*net.UnixListener).SetUnlinkOnClose(false)
	l := listener{inner, sync.OnceValue(func() error {
		_ = os.Remove(d.Socket())
		return inner.Close()
	})}
	if err := os.Chmod(d.Socket(), 0o600); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// listener removes the socket by its real path, and only once, as a second removal might hit the next server's socket.
type listener struct {
	net.Listener
	close func() error
}

func (l listener) Close() error { return l.close() }

// Dial connects to the home's server.
func (d Dir) Dial(ctx context.Context) (net.Conn, error) {
	address, release, err := d.address()
	if err != nil {
		return nil, err
	}
	defer release()
	return new(net.Dialer).DialContext(ctx, "unix", address)
}

// Served reports whether a server takes connections.
func (d Dir) Served(ctx context.Context) bool {
	conn, err := d.Dial(ctx)
	if err != nil {
		return false
	}
	_ = conn.Close()
	return true
}

// address returns a path to the socket that is short enough to bind or connect to.
// For a deep home, it goes through a link that lasts until release.
func (d Dir) address() (path string, release func(), err error) {
	if len(d.Socket()) <= longestAddress {
		return d.Socket(), func() {}, nil
	}
	parent := os.TempDir()
	if len(parent) > longestAddress/2+10 {
		parent = "/tmp"
	}
	scratch, err := os.MkdirTemp(parent, "runtime")
	if err == nil {
		release = func() { _ = os.RemoveAll(scratch) }
		link := filepath.Join(scratch, "h")
		if err = os.Symlink(string(d), link); err == nil {
			return filepath.Join(link, filepath.Base(d.Socket())), release, nil
		}
		release()
	}
	return "", nil, fmt.Errorf("%s is too long a path for a socket, and no shorter one could be made: %w; choose a shorter --home", d, err)
}
