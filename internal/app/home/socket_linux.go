package home

import "syscall"

// restrictSocket sets the mode that the socket's file is created with.
func restrictSocket(_, _ string, conn syscall.RawConn) error {
	// Where this fails, the folder's mode covers the moment until the file's own is set.
	return conn.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), 0o600) })
}
