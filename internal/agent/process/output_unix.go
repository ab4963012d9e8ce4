//go:build unix

package process

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// pipeCapacity is the most that a pipe can hold. Whatever comes after that is not the leader's.
const pipeCapacity = 1 << 20

// output is the reading end of a pipe that a grandchild may hold open for ever.
type output struct {
	file    *os.File
	drained int
}

// finish makes Read return what is in the pipe, and then the end.
func (o *output) finish() {
	_ = o.file.SetReadDeadline(time.Unix(1, 0)) // It fails only if the pipe is closed.
}

func (o *output) Read(buffer []byte) (int, error) {
	n, err := o.file.Read(buffer)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := o.file.SyscallConn()
	if err == nil && o.drained < pipeCapacity {
		// The descriptor does not block, and Control heeds no deadline.
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), buffer) })
	}
	if err != nil || n <= 0 {
		return 0, io.EOF
	}
	o.drained += n
	return n, nil
}
