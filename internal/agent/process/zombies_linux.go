package process

import (
	"bytes"
	"os"
	"strconv"
	"syscall"
)

// onlyZombies reports whether all that is left of a group is dead. In a container with no
// init, nobody collects orphans, and they count as members for ever.
func onlyZombies(group int) bool {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return false
	}
	found := false
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if id, err := syscall.Getpgid(pid); err != nil || id != group {
			continue
		}
		// The state follows the program's name, which is in brackets and may hold some.
		stat, err := os.ReadFile("/proc/" + entry.Name() + "/stat")
		if err == nil && !bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z")) {
			return false
		}
		found = true
	}
	return found
}
