//go:build unix

package pgtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// binaries returns the folder of initdb and postgres. Debian keeps it off the PATH.
func binaries() (string, error) {
	if path, err := exec.LookPath("initdb"); err == nil {
		path, err = filepath.EvalSymlinks(path)
		return filepath.Dir(path), err
	}
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	return "", errors.New("PostgreSQL's initdb was not found; install the server (on Debian: apt-get install postgresql), or put its bin folder on the PATH")
}

// unprivileged returns who to run the server as. PostgreSQL refuses root.
func unprivileged() (attr syscall.SysProcAttr, err error) {
	if os.Geteuid() != 0 {
		return attr, nil
	}
	if own, ok := ownUser(); ok {
		return own, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return attr, fmt.Errorf("PostgreSQL does not run as root, and there is no other user for it: %w", err)
	}
	uid, uidErr := strconv.ParseInt(nobody.Uid, 10, 64)
	gid, gidErr := strconv.ParseInt(nobody.Gid, 10, 64)
	attr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return attr, errors.Join(uidErr, gidErr)
}

var givenOut sync.Map

// FreeAddr returns a loopback address that nothing listens on, and never the same twice. The port
// is below those of outgoing connections, which could take it while its server is restarting.
func FreeAddr() (addr string, err error) {
	for range 100 {
		addr = fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		if _, given := givenOut.LoadOrStore(addr, true); given {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", addr); err == nil {
			return addr, listener.Close()
		}
	}
	return "", errors.Join(errors.New("no free port on loopback"), err)
}

// Freeze pauses all of the server's processes. Connections stay open, and nothing is answered.
func (s *Server) Freeze() error {
	if err := s.process.Signal(syscall.SIGSTOP); err != nil {
		return err
	}
	s.frozen = []int{s.process.Pid}
	// Each child leads a process group of its own.
	table, err := exec.Command("ps", "-A", "-o", "ppid=", "-o", "pid=").Output()
	if err != nil {
		return fmt.Errorf("ps: %w", err)
	}
	for line := range strings.Lines(string(table)) {
		var parent, pid int
		if _, err := fmt.Sscan(line, &parent, &pid); err == nil && parent == s.process.Pid {
			_ = syscall.Kill(pid, syscall.SIGSTOP)
			s.frozen = append(s.frozen, pid)
		}
	}
	return nil
}

// Thaw undoes Freeze.
func (s *Server) Thaw() {
	for _, pid := range s.frozen {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	s.frozen = nil
}
