// Package prefault takes half a millisecond off every command, on Linux with a core to spare. It costs
// that core about one. Import it for that effect.
//
// While the libraries are initialised, one thread takes a thousand page faults to grow the heap, and the other
// cores idle. This asks the kernel for those pages from another thread. It reads and changes no memory, so
// a wrong guess about the heap only loses the gain. It imports nothing above syscall, so that Go initialises it early.
package prefault
