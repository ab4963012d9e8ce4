package client

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach keeps the server clear of the console and its Ctrl-C.
func detach(server *exec.Cmd) {
	server.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}
