//go:build unix

package client

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// detach keeps the server clear of the terminal's signals, and of every descriptor that
// this command inherited: whoever reads one of those pipes would wait for the server's end.
func detach(server *exec.Cmd) {
	server.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dir, err := os.Open("/dev/fd")
	if err != nil {
		return
	}
	defer func() { _ = dir.Close() }()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if fd, err := strconv.Atoi(name); err == nil && fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
