//go:build e2e && linux

package sandbox_test

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/agent/environ"
	"github.com/agentruntime/agentruntime/internal/agent/process"
	"github.com/agentruntime/agentruntime/internal/agent/sandbox"
	"github.com/agentruntime/agentruntime/internal/agent/tools"
	"github.com/agentruntime/agentruntime/internal/workspace"
)

// rig is a user's home with a repository, a secret and the runtime's home in it.
type rig struct {
	t          *testing.T
	root, home string
	spec       sandbox.Spec
}

func newRig(t *testing.T) *rig {
	// It is not under /tmp, where the private /tmp alone would hide it.
	root, err := os.MkdirTemp("/var/tmp", "sandbox") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(root)) })
	home := filepath.Join(root, "home")
	r := &rig{t: t, root: root, home: home, spec: sandbox.Spec{
		Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}, Dir: home + "/repo", Hide: []string{home + "/runtime"},
	}}
	r.outside(`mkdir -p ~/repo ~/runtime; echo x | tee ~/secret ~/runtime/db; cd ~/repo
		git init -q -b main; git config user.name u; git config user.email u@example.com; echo one >a.txt; git add .; git commit -qm base`)
	return r
}

func (r *rig) outside(script string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = r.root, r.spec.Env
	out, err := cmd.CombinedOutput()
	require.NoError(r.t, err, "%s\n%s", script, out)
	return strings.TrimSpace(string(out))
}

func (r *rig) start(command ...string) *process.Process {
	r.t.Helper()
	r.spec.Command = command
	command, env, err := sandbox.Wrap(r.t.Context(), r.spec)
	require.NoError(r.t, err)
	p, err := process.Start(process.Config{Command: command, Env: env, Dir: r.spec.Dir})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { p.Stop(r.t.Context(), 0); p.Release() })
	return p
}

func (r *rig) run(command ...string) (string, process.Exit) {
	r.t.Helper()
	p := r.start(command...)
	out, err := io.ReadAll(p.Stdout())
	require.NoError(r.t, err)
	<-p.Exited()
	return strings.TrimSpace(string(out)), p.Exit()
}

func (r *rig) can(script string) string {
	r.t.Helper()
	out, exit := r.run("sh", "-ec", script)
	require.Zero(r.t, exit.Code, "%s\n%s", script, exit.Stderr)
	return out
}

func (r *rig) cannot(scripts ...string) {
	r.t.Helper()
	for _, script := range scripts {
		_, exit := r.run("sh", "-ec", script)
		require.NotZero(r.t, exit.Code, script)
		require.NotContains(r.t, exit.Stderr, "bwrap:")
	}
}

func (r *rig) refused(because string) {
	r.t.Helper()
	r.spec.Command = []string{"sh"}
	command, _, err := sandbox.Wrap(r.t.Context(), r.spec)
	require.ErrorIs(r.t, err, sandbox.ErrUnavailable)
	require.ErrorContains(r.t, err, because)
	require.Nil(r.t, command)
}

func (r *rig) worktree(name string) workspace.Workspace {
	ctx := r.t.Context()
	origin, err := workspace.Locate(ctx, r.home+"/repo", "")
	require.NoError(r.t, err)
	w := workspace.Workspace{
		Folder: r.home + "/runtime/worktrees/" + name, Dir: r.home + "/runtime/kept/" + name,
		Worktree: &workspace.Worktree{Repository: origin.Repository, Base: origin.Base, Branch: workspace.BranchPrefix + name, Confined: true},
	}
	require.NoError(r.t, w.Create(ctx, nil))
	loan, err := w.Lend(ctx)
	require.NoError(r.t, err)
	r.spec.Dir, r.spec.Worktree = w.Folder, new(sandbox.Worktree(loan))
	return w
}

func (r *rig) checkpoint(w workspace.Workspace) workspace.Checkpoint {
	r.t.Helper()
	id, err := w.Checkpoint(r.t.Context())
	require.NoError(r.t, err)
	return id
}

func TestAProgramWritesAndSeesOnlyWhatIsListed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.outside(`mkdir ~/read ~/dotfiles elsewhere; echo r >~/read/r; ln -s dotfiles ~/.linked`)
	socket, err := net.Listen("unix", r.root+"/runtime.sock")
	require.NoError(t, err)
	defer func() { require.NoError(t, socket.Close()) }()
	shared := t.TempDir()
	r.spec.State, r.spec.Read, r.spec.Write = []string{r.home + "/.config/agent", r.home + "/.linked"}, []string{r.home + "/read"}, []string{shared}
	r.spec.Hide = append(r.spec.Hide, r.root+"/runtime.sock")

	private := filepath.Base(r.root)
	r.can(`cat ~/read/r; echo x | tee a.txt ~/.config/agent/s ~/.linked/s ~/lost /tmp/` + private + ` ` + shared + `/w`)
	r.outside(`cat ~/.config/agent/s ~/dotfiles/s ` + shared + `/w; grep x ~/repo/a.txt; test ! -e ~/lost; test ! -e /tmp/` + private)
	r.cannot(`cat ~/secret`, `cat ~/runtime/db`, `test -S ../../runtime.sock`, `echo x >~/read/r`, `echo x >../../elsewhere/x`)
	require.Equal(t, "CapEff:\t0000000000000000", r.can(`grep CapEff /proc/self/status`))
	require.NotEqual(t, r.outside(`readlink /proc/self/ns/pid`), r.can(`readlink /proc/self/ns/pid`))
}

func TestTheRuntimesHomeStaysHiddenWithinTheWorkingFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.outside(`mkdir -p ~/repo/var/runtime; echo x >~/repo/var/runtime/db`)
	r.spec.Hide = []string{r.home + "/repo/var/runtime"}
	r.cannot(`cat var/runtime/db`, `mv var moved`)
	r.can(`echo x >var/other`)
}

func TestGitInAPlainCheckoutCanBeReadButNotChanged(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.outside(`cd ~/repo; git init -q deep/nested; git worktree add -q ~/linked`)
	require.Equal(t, "base", r.can(`git log --format=%s`))
	r.cannot(`echo x >.git/hooks/pre-commit`, `git config a.b c`, `git branch other`, `rm -r .git/objects`, `mv .git moved`,
		`git -C deep/nested config a.b c`, `mv deep moved`)
	r.spec.Dir = r.home + "/linked"
	require.Equal(t, "base", r.can(`git log --format=%s`))
	r.cannot(`echo x >.git`, `git branch other`)
}

func TestAnAdditionalDirectoryCanBeWrittenButNotItsGit(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.outside(`git init -q ~/second; mkdir ~/skill ~/repo/skill; echo x >~/skill/s`)
	r.spec.Additional, r.spec.Show = []string{r.home + "/second"}, []string{r.home + "/skill", r.home + "/repo/skill", r.home + "/gone"}
	r.can(`cp ~/skill/s ~/second/s; cp ~/skill/s skill/s`)
	r.outside(`cat ~/second/s ~/repo/skill/s`)
	r.cannot(`git -C ~/second config a.b c`, `echo y >~/skill/s`)
}

func TestAnotherSessionsBridgeIsHiddenInAnyTemporaryFolder(t *testing.T) {
	r, server := newRig(t), tools.New(nil, nil)
	defer func() { require.NoError(t, server.Close()) }()
	r.outside(`mkdir temp`)
	t.Setenv("TMPDIR", r.root+"/temp")
	var folders []string
	for _, session := range []string{"own", "other"} {
		granted, _, err := server.GrantApart(session)
		require.NoError(t, err)
		folders = append(folders, granted.Env[tools.FolderVariable])
	}
	r.spec.Write = folders[:1]
	r.can(`test -p ` + folders[0] + `/door`)
	r.cannot(`test -e ` + folders[1])
}

func TestInAWorktreeOnlyItsOwnBranchCanChange(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	other := r.worktree("other")
	w := r.worktree("s")
	const state = `cd ~/repo; git fsck; git rev-parse main agentruntime/other; git tag; cat .git/config; ls .git/hooks`
	was := r.outside(state)
	r.cannot(`git config a.b c`, `echo x >$(git rev-parse --git-path hooks)/pre-commit`, `git tag v1`, `echo x >.git`, `ls `+other.Folder, `ls `+w.Dir+`/checkpoints`,
		`git update-ref refs/heads/main $(git commit-tree -m x HEAD^{tree})`, `rm -r ~/repo/.git/objects`, `echo x >~/repo/.git/config`, `cat ~/repo/a.txt`)

	turn := workspace.Turn{Before: r.checkpoint(w)}
	require.Empty(t, r.can(`echo two >a.txt; echo n >new; git add .; git commit -qm agent 2>&1; git update-ref refs/heads/agentruntime/other HEAD`))
	turn.After = r.checkpoint(w)
	require.Equal(t, "u agent", r.outside(`cd `+w.Folder+`; git status --porcelain; git log -1 --format='%an %s' agentruntime/s`))
	require.Equal(t, was, r.outside(state))

	plan, err := w.Plan(t.Context(), []workspace.Turn{turn}, turn.After)
	require.NoError(t, err)
	_, err = w.Apply(t.Context(), plan.From, plan.To)
	require.NoError(t, err)
	require.Equal(t, "base", r.can(`git status --porcelain; git log --format=%s`))

	r.outside(`cd ` + w.Folder + `; echo mine >a.txt; git commit -qam mine`)
	r.checkpoint(w)
	require.Equal(t, "mine\nbase", r.can(`git status --porcelain; git log --format=%s`))

	r.can(`git checkout -q --detach; echo d >a.txt; git commit -qam detached`)
	_, err = w.Finish(t.Context(), "left")
	require.NoError(t, err)
	require.Equal(t, "detached\nmine\nbase", r.outside(`git -C ~/repo log --format=%s agentruntime/s`))
	require.Equal(t, was, r.outside(state))
}

func TestWhenUserAndAgentBothCommitNeitherIsLost(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	w := r.worktree("s")
	r.can(`git commit -q --allow-empty -m agent`)
	r.outside(`git -C ` + w.Folder + ` commit -q --allow-empty -m mine`)
	r.checkpoint(w)
	require.Equal(t, "agent\nmine", r.outside(`git -C ~/repo for-each-ref --format='%(subject)' refs/heads/agentruntime`))
}

func TestAProgramRunsWhereverItIsInstalled(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.outside(`cd; mkdir -p .nvm/v22/bin .local/bin .local/share .local/lib/node_modules/agent .local/lib/node_modules/dep
		cp /bin/sh .nvm/v22/bin/fakenode; ln -s v22 .nvm/current; echo x >.local/share/keys; cd .local; echo found >lib/node_modules/dep/index
		printf '#!/usr/bin/env fakenode\ncat ~/.local/lib/node_modules/dep/index ~/.local/share/keys ~/secret\n' >lib/node_modules/agent/cli
		chmod +x lib/node_modules/agent/cli; ln -s ../lib/node_modules/agent/cli bin/agent`)
	r.spec.Env[0] += ":" + r.home + "/.local/bin:" + r.home + "/.nvm/current/bin"
	for _, command := range [][]string{{"agent"}, {"fakenode", r.home + "/.local/lib/node_modules/agent/cli"}} {
		out, exit := r.run(command...)
		require.Equal(t, "found", out, exit.Stderr)
	}
}

func TestALinkInTheWorkingFolderOpensNothingAtTheNextStart(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.can(`ln -s ~/secret script; ln -s ~/runtime cache`)
	out, _ := r.run("cat", r.spec.Dir+"/script")
	require.Empty(t, out)
	r.spec.Read = []string{r.spec.Dir + "/cache"}
	r.refused("which the agent can change")
}

func TestStopReachesTheProgramAndEndsAllThatItStarted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.outside(`mkfifo ~/repo/held`)
	p := r.start("sh", "-c", `trap 'echo x >saved; exit' TERM; setsid sleep 600 >held & echo ready; wait`)
	held, err := os.Open(r.spec.Dir + "/held")
	require.NoError(t, err)
	defer func() { require.NoError(t, held.Close()) }()
	_, err = bufio.NewReader(p.Stdout()).ReadString('\n')
	require.NoError(t, err)
	p.Stop(t.Context(), time.Millisecond)
	_, err = io.ReadAll(held) // It ends when the last writer has.
	require.NoError(t, err)
	require.FileExists(t, r.spec.Dir+"/saved")
}

func TestTheBridgeReachesOurTools(t *testing.T) {
	t.Parallel()
	r, server := newRig(t), tools.New(nil, nil)
	defer func() { require.NoError(t, server.Close()) }()
	granted, revoke, err := server.GrantApart("s")
	require.NoError(t, err)
	defer revoke()
	r.spec.Env, r.spec.Write = environ.With(r.spec.Env, granted.Env), []string{granted.Env[tools.FolderVariable]}
	p := r.start(granted.Command...)
	_, err = io.WriteString(p.Stdin(), `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`+"\n")
	require.NoError(t, err)
	answer, err := bufio.NewReader(p.Stdout()).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, answer, `"serverInfo"`)
}

func TestWhatCannotBeConfinedDoesNotStart(t *testing.T) {
	version, err := sandbox.Check(t.Context())
	require.NoError(t, err)
	require.Regexp(t, `^\d+\.\d+`, version)
	r := newRig(t)
	r.spec.Read = []string{r.home + "/missing"}
	r.refused("missing")
	r.spec.Read, r.spec.Dir = nil, r.home
	r.refused("could be written")
	r.spec.Dir = r.home + "/runtime"
	r.refused("must be hidden")

	r.spec.Dir = r.home + "/repo"
	r.outside(`printf '#!/bin/sh\necho bwrap: no namespace; exit 1' >bwrap; chmod +x bwrap`)
	t.Setenv("PATH", r.home)
	r.refused("apt-get install bubblewrap")
	t.Setenv("PATH", r.root)
	r.refused("no namespace")
	_, err = sandbox.Check(t.Context())
	require.ErrorContains(t, err, "user namespaces")
}

// Bubblewrap takes another way for root than for other users, so root tries both.
func TestAllOfThisHoldsForAnOrdinaryUser(t *testing.T) {
	if os.Getuid() != 0 {
		_, err := sandbox.Check(t.Context())
		require.NoError(t, err)
		return
	}
	r := newRig(t)
	self, err := os.Executable()
	require.NoError(t, err)
	r.outside(`cp ` + self + ` test; chmod 755 . test`)
	cmd := exec.Command(r.root + "/test")
	cmd.Dir, cmd.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
}
