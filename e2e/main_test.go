//go:build e2e && linux

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

// The test binary runs itself again in two other roles.
const (
	roleVariable  = "E2E_ROLE"
	roleIsolated  = "isolated"
	roleMCPServer = "mcp-server"
)

// These are relative to this package's folder.
const (
	binaryPath = "../bin/runtime"
	agentsPath = "testdata/node_modules/.bin"
)

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(roleVariable) {
	case roleMCPServer:
		err = serveStdioMCP()
	case roleIsolated:
		if err = raiseLoopback(); err == nil {
			goleak.VerifyTestMain(m)
		}
	default:
		if err = prepare(); err == nil {
			err = rerunIsolated()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

// prepare does what may need the network.
func prepare() error {
	for _, a := range agents {
		if _, err := os.Stat(filepath.Join(agentsPath, a.program)); err != nil {
			return fmt.Errorf("%s is not installed; run make e2e: %w", a.name, err)
		}
	}
	if out, err := exec.Command("go", "build", "-o", binaryPath, "../cmd/runtime").CombinedOutput(); err != nil {
		return fmt.Errorf("building the runtime: %w\n%s", err, out)
	}
	return nil
}

// rerunIsolated runs the tests in a network namespace of their own, as "unshare -n" does for root
// and "unshare -rn" for others. Nothing of the user's environment goes with them but its paths.
func rerunIsolated() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = []string{roleVariable + "=" + roleIsolated, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}

	runtime.LockOSThread() // Pdeathsig is sent when the thread that started the child ends.
	if err := cmd.Start(); err != nil {
		return noNamespace(err)
	}
	return cmd.Wait()
}

// raiseLoopback brings up the one interface of a new namespace. It refuses any other namespace,
// so setting the role by hand cannot put an agent on a network.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the network interface %s is up, so no agent was started; unset %s", i.Name, roleVariable)
		}
	}

	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return noNamespace(err)
	}
	request, err := unix.NewIfreq("lo")
	if err == nil {
		request.SetUint16(unix.IFF_UP)
		err = unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
	}
	if err := errors.Join(err, unix.Close(socket)); err != nil {
		return noNamespace(err)
	}
	return nil
}

func noNamespace(cause error) error {
	return fmt.Errorf("cannot set up a network namespace, and real agents never run without one: %w\n"+
		"run the tests as root with CAP_SYS_ADMIN and CAP_NET_ADMIN, or where unprivileged user namespaces are allowed", cause)
}
