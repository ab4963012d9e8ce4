package prefault

import (
	"runtime"
	"syscall"
	"unsafe"
)

const (
	// heapBytes is about what a command has touched when it ends.
	heapBytes = 3584 << 10
	// step is small, as the process can map nothing during one.
	step = 256 << 10
	// The heap is mapped a part at a time. Reaching the next takes no longer than all the waits.
	waits     = 30
	waitNanos = 200_000

	// populateWrite is MADV_POPULATE_WRITE, which Linux has from 5.14.
	populateWrite = 23
)

// frontier is too large for a size class, so it lies where the heap will go on.
var frontier []byte

func init() {
	if runtime.GOMAXPROCS(0) == 1 {
		return
	}
	frontier = make([]byte, 33<<10)
	go populate(uintptr(unsafe.Pointer(&frontier[0]))&^(step-1), heapBytes)
}

// populate makes memory resident, and gives up if some of it is still not mapped after a few milliseconds.
func populate(from, size uintptr) {
	for end, waited := from+size, 0; from < end && waited < waits; {
		if _, _, errno := syscall.Syscall(syscall.SYS_MADVISE, from, step, populateWrite); errno == 0 {
			from += step
			continue
		}
		// A timer of Go's would take a whole millisecond.
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: waitNanos}, nil)
		waited++
	}
}
