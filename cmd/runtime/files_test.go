//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// inRepository returns a user whose folder is a repository with a.txt, and which ignores *.log.
func inRepository(t *testing.T) *user {
	u := newUser(t)
	u.write(filepath.Join(u.cwd, "a.txt"), "one\n")
	u.write(filepath.Join(u.cwd, ".gitignore"), "*.log\n")
	u.shell("git init -q && git config user.name Ann && git config user.email ann@example.com && git add . && git commit -qm first")
	return u
}

// shell runs a line that must succeed, in which "runtime" is the command, and returns its output.
func (u *user) shell(line string) string {
	u.Helper()
	program := u.command()
	cmd := exec.CommandContext(u.Context(), "/bin/sh", "-c", `runtime() { "$0" "$@"; }; `+line, program.Path)
	cmd.Dir, cmd.Env = program.Dir, program.Env
	output, err := cmd.CombinedOutput()
	require.NoError(u, err, "%s: %s", line, output)
	return string(output)
}

// told runs a command that must succeed, and returns its stderr.
func (u *user) told(args ...string) string {
	u.Helper()
	return u.fails(0, args...)
}

func (u *user) read(path ...string) string {
	u.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	require.NoError(u, err)
	return string(text)
}

// edit has the agent of s write a.txt, and returns the run's id.
func (u *user) edit(text string) string {
	u.Helper()
	return gjson.Get(u.ok("prompt", "s", "--json", "@write a.txt "+text), "run").Str
}

func TestAWorktreeIsNamedFromItsStartToItsEnd(t *testing.T) {
	u := inRepository(t)
	base := strings.TrimSpace(u.shell("git rev-parse HEAD"))
	u.shell("git commit -qm second --allow-empty")
	said := u.told("new", "s", "--agent", "demo", "--worktree", "--base", "HEAD~1")
	folder, branch := u.info("s").GetCwd(), u.info("s").GetWorkspace().GetWorktree().GetBranch()
	assert.Contains(t, said, "it works in "+folder+", on the branch "+branch+", with no sandbox")
	assert.Regexp(t, "branch +"+branch+"\nbase +"+base+"\n(.*\n)+sandbox +no", u.ok("show", "s"))

	assert.Contains(t, u.told("prompt", "s", "@write a.txt two"), "[modified] a.txt\n")
	assert.NotContains(t, u.told("prompt", "s", "@write build.log x"), "build.log")
	assert.Regexp(t, `(?s)workspaceReady.*filesStored.*checkpointTaken`, u.ok("events", "s"))
	u.shell("git init -q " + filepath.Join(folder, "nested"))

	said = u.told("delete", "s")
	assert.Contains(t, said, "its work is on the branch "+branch)
	assert.Contains(t, said, "removed with the worktree:\n  build.log\n")
	assert.DirExists(t, regexp.MustCompile(`moved to:\n  (.*)`).FindStringSubmatch(said)[1])
	assert.Equal(t, "two\n", u.shell("git show "+branch+":a.txt"))
	assert.Equal(t, "one\n", u.read(u.cwd, "a.txt"))
}

func TestADiffIsExactInAPipeAndHarmlessOnATerminal(t *testing.T) {
	u := inRepository(t)
	u.ok("new", "s", "--agent", "demo", "--worktree")
	assert.Contains(t, u.told("diff", "s"), "no file has changed")
	first := u.edit("two")
	const odd = "caf\xe9\r\n\x1b]0;title\a"
	u.write(filepath.Join(u.info("s").GetCwd(), "odd.txt"), odd)

	u.shell("runtime diff s | git apply")
	assert.Equal(t, odd, u.read(u.cwd, "odd.txt"))
	assert.Equal(t, "two\n", u.read(u.cwd, "a.txt"))
	assert.Regexp(t, `^ a.txt \| 2 \+-\n 1 file changed`, u.ok("diff", "s", "--run", first, "--stat"))
	assert.NotEmpty(t, gjson.Get(u.ok("diff", "s", "--json"), "patch").Str)
	client, _ := u.onTerminal("diff", "s")
	assert.Contains(t, client.exits(0), `\u001b]0;title\u0007`)
	assert.Contains(t, u.fails(exitFailed, "diff", "s", "--run", "9999"), "no checkpoints of a run 9999")
}

func TestARewindSaysHowToGetTheFilesBackAndThatWorks(t *testing.T) {
	for name, flags := range map[string][]string{
		"a worktree": {"--worktree"}, "a worktree's subfolder": {"--worktree", "--cwd", "sub dir"},
		"a repository": {"--checkpoints"}, "a subfolder": {"--checkpoints", "--cwd", "sub dir"},
	} {
		t.Run(name, func(t *testing.T) {
			u := inRepository(t)
			u.shell("mkdir 'sub dir' && cp a.txt 'sub dir' && git add . && git commit -qm second")
			u.ok(append([]string{"new", "s", "--agent", "demo"}, flags...)...)
			folder := u.info("s").GetCwd()
			run := u.edit("MARKER-undone")
			u.write(filepath.Join(folder, "a.txt"), "mine\n")
			assert.Regexp(t, `a.txt(?s:.*)--force`, u.fails(exitFailed, "rewind", "s"))

			said := u.told("rewind", "s", "--force")
			assert.Regexp(t, "before run "+run+"\nthese files went back:\n  .*a.txt\n", said)
			assert.Equal(t, "one\n", u.read(folder, "a.txt"))
			_, hint, _ := strings.Cut(said, "get the files back with: ")
			u.shell(hint)
			assert.Equal(t, "mine\n", u.read(folder, "a.txt"))
		})
	}
}

func TestRewoundTurnsAreMarkedInHistoryAndLeftOutOfAReplay(t *testing.T) {
	u := withSession(t)
	u.ok("prompt", "s", "@echo kept")
	run := u.edit("undone")
	assert.Contains(t, u.fails(exitFailed, "rewind", "s"), "--keep-files")
	assert.Equal(t, run, gjson.Get(u.ok("rewind", "s", "--keep-files", "--json"), "rewind.run").Str)
	u.ok("prompt", "s", "@echo later")

	assert.Equal(t, "undone\n", u.read(u.cwd, "a.txt"))
	history := u.ok("history", "s")
	assert.Contains(t, history, "\nagent: kept\n[rewound] user (run "+run+"): @write a.txt undone\n[rewound] agent: I wrote a.txt.\n")
	assert.Contains(t, history, "\nagent: later\n")
	e := u.editor()
	e.Open("session/load", "s", u.cwd)
	replay := fmt.Sprint(e.Transcript())
	assert.Regexp(t, `(?s)kept.*was rewound.*later`, replay)
	assert.NotContains(t, replay, "a.txt")
	e.Quit()
}

func TestAnEditorFindsAWorktreeSessionFromItsOrigin(t *testing.T) {
	u := inRepository(t)
	e := u.editor("--agent", "demo", "--worktree")
	id := e.New(u.cwd)
	e.Ask(id, "@write a.txt two")
	assert.Equal(t, u.cwd, e.Call("session/list", params{"cwd": u.cwd}).Get("sessions.0.cwd").Str)
	e.Open("session/load", id, u.cwd)
	assert.Equal(t, "still here", e.Ask(id, "@echo still here"))
	assert.Contains(t, fmt.Sprint(e.Transcript()), "the agent works in "+u.info(id).GetCwd())
	assert.Equal(t, "one\n", u.read(u.cwd, "a.txt"))
	e.Quit()
}

func TestAForkTakesAFolderAndLabelsAndNamesItsWorktree(t *testing.T) {
	u := inRepository(t)
	u.ok("new", "s", "--agent", "demo", "--worktree", "--label", "team=a", "--label", "try=1")
	u.edit("two")
	clone := filepath.Join(t.TempDir(), "clone")
	u.shell("git clone -q . " + clone)

	said := u.told("fork", "s", "t", "--cwd", clone, "--label", "try=2")

	fork := u.info("t")
	assert.Contains(t, said, fork.GetCwd()+", on the branch "+fork.GetWorkspace().GetWorktree().GetBranch())
	assert.Equal(t, clone, fork.GetWorkspace().GetWorktree().GetOrigin())
	assert.Equal(t, map[string]string{"team": "a", "try": "2"}, fork.GetLabels())
	assert.Equal(t, "two\n", u.read(fork.GetCwd(), "a.txt"))
}

func TestExecPrintsItsBranchHoweverItEnds(t *testing.T) {
	u := inRepository(t)
	flags := []string{"exec", "--agent", "demo", "--worktree"}
	named := regexp.MustCompile(`its work is on the branch (\S+)`)
	r := u.feed(nil, append(flags, "@write a.txt two")...)
	require.Regexp(t, named, r.stderr)
	assert.Equal(t, "I wrote a.txt.\n", r.stdout)
	assert.Equal(t, "two\n", u.shell("git show "+named.FindStringSubmatch(r.stderr)[1]+":a.txt"))
	assert.Regexp(t, named, u.fails(exitFailed, append(flags, "@fail")...))

	client := u.start(append(flags, "@wait")...).until("Working")
	require.NoError(t, client.Process.Signal(os.Interrupt))
	assert.Regexp(t, named, client.exits(exitInterrupted))
	assert.Empty(t, u.ok("list", "--json"))
}

func TestExecNamesTheSessionThatItCouldNotDelete(t *testing.T) {
	u := inRepository(t)
	u.write(u.home.Config(), `profiles.p = { agent = "demo", worktree = true, setup = 'mkdir -p "$(git rev-parse --git-path "$(git symbolic-ref HEAD)").lock/held"' }`)
	said := u.fails(exitFailed, "exec", "--profile", "p", "@write a.txt two")
	name := gjson.Get(u.ok("list", "--json"), "name").Str
	assert.Contains(t, said, "delete it with: runtime delete "+name)
	assert.Equal(t, "two\n", u.read(u.info(name).GetCwd(), "a.txt"))
}

func TestASlowSetUpShowsItselfAndCtrlCStopsIt(t *testing.T) {
	u := inRepository(t)
	u.write(u.home.Config(), `profiles.p = { agent = "demo", worktree = true, setup = "test ! -e `+u.cwd+`/slow || sleep 600" }`)
	u.ok("new", "s", "--profile", "p")
	u.write(filepath.Join(u.cwd, "slow"), "")
	for _, args := range [][]string{{"new", "t", "--profile", "p"}, {"exec", "--profile", "p", "hello"}, {"fork", "s", "t"}} {
		client := u.start(args...).until("setup")
		require.NoError(t, client.Process.Signal(os.Interrupt))
		client.exits(exitInterrupted)
		assert.Equal(t, 1, strings.Count(u.ok("list", "--json"), "\n"), args)
		assert.Equal(t, 2, strings.Count(u.shell("git worktree list"), "\n"), args)
	}
}

func TestASandboxedAgentGetsTheListedFoldersAndNotTheHome(t *testing.T) {
	u := inRepository(t)
	shared := t.TempDir()
	program := u.command().Path
	script := fmt.Sprintf(`ls -A %s > seen; echo hi > %s/note; exec %s demo-agent /tmp/sessions`, u.home, shared, program)
	u.write(u.home.Config(), fmt.Sprintf("agents.a.command = ['/bin/sh', '-c', %q]\n[sandbox]\nread = %q\nwrite = %q", script, program, shared))

	assert.Contains(t, u.told("new", "s", "--agent", "a", "--sandbox"), "in a sandbox")

	assert.Regexp(t, "sandbox +yes", u.ok("show", "s"))
	assert.Equal(t, "hi\n", u.read(shared, "note"))
	assert.NotRegexp(t, "sock|store|config", u.read(u.cwd, "seen"))
}

func TestAMissingGitOrBwrapFailsOnlyThoseWhoNeedIt(t *testing.T) {
	u := withNoAgents(t)
	assert.Regexp(t, `missing +git +.*install git.*\nmissing +bwrap +.*install bubblewrap`, u.ok("doctor"))
	assert.Regexp(t, `skipped: .*need git`, u.ok("demo"))
	assert.Contains(t, u.fails(exitFailed, "new", "s", "--agent", "demo", "--checkpoints"), "install git")

	u.write(u.home.Config(), "profiles.p = { agent = 'demo', sandbox = true }")
	u.shell(fmt.Sprintf(`PATH=%q; ln -s "$(command -v git)" .`, os.Getenv("PATH")))
	r := u.feed(nil, "doctor")
	assert.Equal(t, exitFailed, r.status)
	assert.Regexp(t, `ok +git +version 2.*\nfailed +bwrap .*\n +the profile "p" needs it`, r.stdout)
}
