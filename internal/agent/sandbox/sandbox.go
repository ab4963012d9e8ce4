// Package sandbox confines a program and its children with bubblewrap. They see the system
// read-only, an empty home, and a /tmp of their own. The network is not limited.
package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/process"
)

// Spec says what to confine. Paths are absolute. Where two lists overlap, the longer path wins.
type Spec struct {
	Command []string
	// Children are commands that it will start, whose programs are shown as its own is.
	Children [][]string
	// Env is the whole environment. Its PATH finds the program, and its HOME is hidden.
	Env []string
	// Dir is the working folder. It can be written, but for the git folders in it.
	Dir string
	// Additional are more folders to work in, which are treated alike.
	Additional []string
	// Worktree lets the program commit to one branch. Without it, no repository can be committed to.
	Worktree *Worktree
	// State is the agent's own folders and files. They can be written, and a missing one is made as a folder.
	State []string
	// Read and Write must exist. The folder of the tools' bridge belongs in Write.
	Read, Write []string
	// Show can be read where it would be hidden. What is missing, or can be written, is left as it is.
	Show []string
	// Hide is folders, files and sockets that must not be seen, such as the runtime's home.
	Hide []string
}

// Worktree is a session's worktree, as a workspace lends it.
type Worktree struct {
	// Folder is the top of the worktree, and Repository the git folder of the user's repository.
	Folder, Repository string
	// Private is mounted at GitDir.
	GitDir, Private string
	Branch          string
}

// ErrUnavailable says that this machine cannot confine a program.
var ErrUnavailable = errors.New("the sandbox cannot be set up")

// Root would keep the power to mount, and so to undo it all. There is no --new-session or
// --die-with-parent: the process package gives the program a session with no terminal, and ends
// its group, first by a SIGTERM that must reach the program.
var isolation = []string{"--unshare-pid", "--unshare-ipc", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"}

// outside are variables that name what cannot be reached from within.
var outside = []string{"SSH_AUTH_SOCK", "DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR", "TMP", "TEMP"}

// Wrap returns the command and environment to give to [process.Start]. It tries the sandbox first, so
// that a failure has its cause. It never returns a command that is not confined.
func Wrap(ctx context.Context, spec Spec) (command, env []string, err error) {
	bwrap, err := find()
	if err != nil {
		return nil, nil, err
	}
	if len(spec.Command) == 0 {
		return nil, nil, errors.New("there is no command to confine")
	}
	if err := process.CheckFolder(spec.Dir); err != nil {
		return nil, nil, err
	}
	program, err := process.Find(spec.Command[0], spec.Env, spec.Dir)
	if err != nil {
		return nil, nil, err
	}
	v, err := viewFor(ctx, spec)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	for _, command := range append([][]string{spec.Command}, spec.Children...) {
		v.showCommand(command, spec.Env, spec.Dir)
	}
	for _, path := range spec.Show {
		v.reveal(path)
	}
	command = slices.Concat([]string{bwrap}, isolation, v.arguments(), []string{"--chdir", spec.Dir, "--"})
	if err := try(ctx, command, program); err != nil {
		return nil, nil, err
	}
	env = slices.DeleteFunc(environ.With(spec.Env, map[string]string{"TMPDIR": "/tmp"}), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(outside, name)
	})
	return slices.Concat(command, []string{program}, spec.Command[1:]), env, nil
}

// Check returns bubblewrap's version, or says why nothing can be confined here.
func Check(ctx context.Context) (string, error) {
	bwrap, err := find()
	if err != nil {
		return "", err
	}
	if err := try(ctx, slices.Concat([]string{bwrap}, isolation, []string{"--"}), "/bin/sh"); err != nil {
		return "", err
	}
	version, err := exec.CommandContext(ctx, bwrap, "--version").Output()
	return strings.TrimPrefix(strings.TrimSpace(string(version)), "bubblewrap "), err
}

func find() (string, error) {
	if runtime.GOOS != "linux" {
		return "", fmt.Errorf("%w: it needs bubblewrap, which runs only on Linux", ErrUnavailable)
	}
	path, err := exec.LookPath("bwrap")
	if err != nil {
		return "", fmt.Errorf("%w: bwrap is not on the PATH; install bubblewrap (on Debian: sudo apt-get install bubblewrap)", ErrUnavailable)
	}
	return path, nil
}

func try(ctx context.Context, sandbox []string, program string) error {
	const script = `test -x "$0" || { echo "$0 cannot be seen from within"; exit 9; }`
	cmd := exec.CommandContext(ctx, sandbox[0], slices.Concat(sandbox[1:], []string{"/bin/sh", "-c", script, program})...)
	cmd.Env = []string{}
	said, err := cmd.CombinedOutput()
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	advice := "bubblewrap needs user namespaces, which a container or a security policy may forbid"
	if cmd.ProcessState.ExitCode() == 9 {
		advice = "list the folder that it is installed in under [sandbox] read"
	}
	return fmt.Errorf("%w: %s (%w); %s", ErrUnavailable, bytes.TrimSpace(said), err, advice)
}

func viewFor(ctx context.Context, spec Spec) (*view, error) {
	v := &view{mounts: map[string]mount{}, links: map[string]string{}}
	// A socket can be used even on a read-only mount, and the system's are in /run.
	// The same goes for the FIFOs of other sessions' tools, which are in the temporary folder.
	homes := []string{environ.Get(spec.Env, "HOME"), os.Getenv("HOME")}
	if account, err := user.Current(); err == nil {
		homes = append(homes, account.HomeDir)
	}
	for _, path := range append([]string{"/tmp", os.TempDir(), "/run", environ.Get(spec.Env, "XDG_RUNTIME_DIR")}, homes...) {
		v.hide(path)
	}
	if home := homes[0]; filepath.IsAbs(home) && missing(home) && v.accessAt(home) == hidden {
		v.mounts[filepath.Clean(home)] = mount{access: hidden}
	}
	for _, path := range spec.State {
		if filepath.IsAbs(path) && missing(path) {
			if err := os.MkdirAll(path, 0o700); err != nil {
				return nil, err
			}
		}
	}
	top := spec.Dir
	if spec.Worktree != nil {
		top = spec.Worktree.Folder
	}
	if err := v.showAll(spec.Read, slices.Concat([]string{top, spec.Dir}, spec.Additional, spec.State, spec.Write)); err != nil {
		return nil, err
	}
	for _, path := range append(homes, "/") {
		if target, _, err := resolve(path); err == nil && v.accessAt(target) == writable {
			return nil, fmt.Errorf("all of %s could be written; work in a folder below it", path)
		}
	}
	for _, path := range []string{"/etc/resolv.conf", "/run/current-system", environ.Get(spec.Env, "SSL_CERT_FILE"), environ.Get(spec.Env, "NODE_EXTRA_CA_CERTS")} {
		v.reveal(path)
	}
	for _, folder := range append([]string{top}, spec.Additional...) {
		if err := v.guardRepositories(ctx, folder); err != nil {
			return nil, err
		}
	}
	if spec.Worktree != nil {
		if err := v.lend(*spec.Worktree); err != nil {
			return nil, err
		}
	}
	for _, path := range spec.Hide {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("%q is not an absolute path", path)
		}
		v.hide(path)
	}
	if dir, _, err := resolve(spec.Dir); err != nil || v.accessAt(dir) != writable {
		return nil, fmt.Errorf("the working folder %s is one that must be hidden or left unchanged; work in another", spec.Dir)
	}
	return v, nil
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, os.ErrNotExist)
}
