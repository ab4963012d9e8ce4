package pgtest

import "syscall"

// endWithParent leaves no server behind a test that times out or is killed.
func endWithParent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGQUIT }
