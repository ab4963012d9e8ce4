//go:build !linux

package home

import "syscall"

// restrictSocket does nothing on this platform. The folder's mode covers the moment until the file's own is set.
func restrictSocket(string, string, syscall.RawConn) error { return nil }
