package process

import (
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit waits for a child without holding a thread, which would be half of an agent's cost
// to the host. It does not collect the child, and returns early where there are no pidfds.
func awaitExit(pid int) {
	fd, err := unix.PidfdOpen(pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer closeAll(file)
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Read(func(uintptr) bool {
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0 || err != nil
		})
	}
}
