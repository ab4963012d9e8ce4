package workspace

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runTied ends git and its children with the context, and git with a killed host.
func runTied(cmd *exec.Cmd) error {
	// The signal comes when the thread that started the program ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd.Run()
}
