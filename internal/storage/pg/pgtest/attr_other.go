//go:build unix && !linux

package pgtest

import "syscall"

func endWithParent(*syscall.SysProcAttr) {}

func ownUser() (syscall.SysProcAttr, bool) { return syscall.SysProcAttr{}, false }
