package fault

import (
	"errors"
	"syscall"

	"github.com/agentruntime/agentruntime/messages"
)

// OutOfDescriptors reports whether an error says that this process, or the machine, can open no more files.
func OutOfDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// NoDescriptors is the failure for that. Whatever met it is not to blame, and is not named.
func NoDescriptors(code messages.FailureCode) *messages.Failure {
	return New(code, "the runtime has no file descriptors left (too many open files); stop or park sessions, close clients, or raise its limit (ulimit -n)")
}
