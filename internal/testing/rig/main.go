//go:build e2e && linux

package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.uber.org/goleak"
	"golang.org/x/sys/unix"
)

// isolatedVariable tells the test binary that it is the copy inside the namespace, and where the checkout is.
const isolatedVariable = "E2E_ISOLATED"

// isolated is set once the namespace has been checked.
var isolated bool

// Main is the whole of a TestMain. It builds the binary, runs the tests in a network namespace
// with loopback alone, and checks that they leave no goroutine.
func Main(m *testing.M, leaks ...goleak.Option) {
	var err error
	if os.Getenv(isolatedVariable) == "" {
		err = rerunIsolated()
	} else if err = raiseLoopback(); err == nil {
		isolated = true
		goleak.VerifyTestMain(m, leaks...)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

// rerunIsolated runs the tests in a network namespace of their own, as "unshare -n" does for root
// and "unshare -rn" for others. Nothing of the user's environment goes with them but its paths, Go's caches
// and the variables that start with E2E_.
func rerunIsolated() error {
	if _, err := binary(); err != nil { // Building may need the network.
		return err
	}
	root, err := checkout()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	goEnv, err := goSettings()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(entry string) bool { return !strings.HasPrefix(entry, "E2E_") }),
		isolatedVariable+"="+root, "PATH="+os.Getenv("PATH"), "TMPDIR="+os.TempDir())
	cmd.Env = append(cmd.Env, goEnv...)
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
// so setting the variable by hand cannot put an agent on a network.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("the network interface %s is up, so no agent was started; unset %s", i.Name, isolatedVariable)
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
