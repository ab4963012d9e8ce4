package pgtest

import (
	"os"
	"strings"
	"syscall"
)

// endWithParent leaves no server behind a test that times out or is killed.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGQUIT }

// ownUser handles an ordinary user who is root in name only, as under "unshare -r". There is no
// other user to become, so the server gets a namespace in which this one has another number.
func ownUser() (syscall.SysProcAttr, bool) {
	mapping, _ := os.ReadFile("/proc/self/uid_map")
	fields := strings.Fields(string(mapping))
	return syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getegid(), Size: 1}},
	}, len(fields) == 3 && fields[2] == "1"
}
