//go:build !linux

package home

import "syscall"

// restrictSocket has no means here. The folder's mode covers the moment until the file's own is set.
func restrictSocket(string, string, syscall.RawConn) error { return nil }
