package agentruntime_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func withSetup(script string) func(*agentruntime.Config) {
	return func(c *agentruntime.Config) {
		c.Profiles["dev"] = agentruntime.Profile{Agent: testkit.AgentName, Workspace: inWorktree, Setup: script}
	}
}

func (p *project) devOptions() agentruntime.SessionOptions {
	return agentruntime.SessionOptions{Name: "dev", Profile: "dev", Cwd: p.repo}
}

func TestWorktreesLeaveEachOtherAndTheRepositoryAlone(t *testing.T) {
	p := newProject(t)
	first, second := p.session(inWorktree), p.NewSession(agentruntime.SessionOptions{Name: "../fix it.lock", Cwd: p.repo, Workspace: inWorktree})
	p.turn(first, "edit", "echo first > a.txt; git commit -qam edit")
	p.turn(second, "edit", "echo second > a.txt")

	require.Equal(t, tree{"a.txt": "first", "b.txt": "two"}, p.files(first))
	require.Equal(t, tree{"a.txt": "second", "b.txt": "two"}, p.files(second))
	require.Equal(t, "first", p.sh(p.repo, "git status --porcelain; git log --format=%s"))
	require.Equal(t, "agentruntime/fix-it-lock-"+second.ID()[:8], branchOf(second))
}

func TestWorktreeStartsAtTheBaseAndInTheSameSubfolder(t *testing.T) {
	p := newProject(t)
	p.sh(p.repo, "mkdir sub; echo new > sub/c.txt; git add .; git commit -qm second")
	s := p.NewSession(agentruntime.SessionOptions{Cwd: filepath.Join(p.repo, "sub"), Workspace: agentruntime.Workspace{Worktree: true, Base: "HEAD~"}})
	require.Equal(t, "sub", filepath.Base(s.Info().GetCwd()))
	p.turn(s, "edit", "test ! -e c.txt; test -e ../a.txt; echo x > x.txt")

	p.rewind(s, agentruntime.RewindOptions{})
	require.Empty(t, p.files(s), "the working folder outlives its last file")
}

func TestWorkspaceThatCannotBeHadIsRefusedWithTheCause(t *testing.T) {
	p := newProject(t)
	for cause, options := range map[string]agentruntime.SessionOptions{
		"needs a git repository": {Cwd: t.TempDir(), Workspace: inWorktree},
		"names no commit":        {Cwd: p.repo, Workspace: agentruntime.Workspace{Worktree: true, Base: "nowhere"}},
	} {
		options.Agent = testkit.AgentName
		_, err := p.Runtime.NewSession(p.Context(), options)
		require.ErrorContains(t, err, cause)
	}
	k := testkit.New(t, func(c *agentruntime.Config) { c.WorkspaceDir = "" })
	_, err := k.Runtime.NewSession(k.Context(), agentruntime.SessionOptions{Agent: testkit.AgentName, Cwd: p.repo, Workspace: withCheckpoints})
	require.ErrorContains(t, err, "set WorkspaceDir")
}

func TestSetupEndsBeforeTheAgentStartsAndRunsOnce(t *testing.T) {
	p := newProject(t, withSetup("cat secret.log >> setup.log"))
	p.sh(p.repo, "echo key > secret.log; echo no > other.log; echo secret.log > .worktreeinclude")
	p.Agent.Next(testkit.Start, runs("test -s setup.log"))
	s := p.NewSession(p.devOptions())
	p.Crash()
	p.turn(s, "work", "true")

	require.Equal(t, tree{"a.txt": "one", "b.txt": "two", "secret.log": "key", "setup.log": "key"}, p.files(s))
	require.Len(t, s.Stored(&messages.WorkspaceReady{}), 1)
}

func TestFailedCreationLeavesNoFolderOrBranch(t *testing.T) {
	for cause, setup := range map[string]string{"no compiler": "touch half; echo no compiler; exit 3", "no agent": "true"} {
		t.Run(cause, func(t *testing.T) {
			p := newProject(t, withSetup(setup))
			if setup == "true" {
				p.Agent.Next(testkit.NewSession, testkit.Die(cause))
			}
			_, err := p.Runtime.NewSession(p.Context(), p.devOptions())
			require.ErrorContains(t, err, cause)
			p.requireNothingKept()
			require.Equal(t, "* main", p.sh(p.repo, "git branch"))
		})
	}
}

func TestLongSetupShowsProgressAndCanBeStopped(t *testing.T) {
	began := filepath.Join(t.TempDir(), "began")
	p := newProject(t, withSetup("echo > "+began+"; exec sleep 600"))
	p.sh(p.repo, "mkfifo "+began)
	created := p.Go(func(ctx context.Context) error { _, err := p.Runtime.NewSession(ctx, p.devOptions()); return err })
	p.sh(p.repo, "cat "+began)
	session, err := p.Runtime.Session(p.Context(), "dev")
	require.NoError(t, err)
	s := p.Probe(session)
	s.Expect(&messages.WorkspaceProgressed{Text: "running the setup command"})

	s.Stop()
	require.Error(t, created())
	require.Empty(t, p.Agent.Calls())
	p.requireNothingKept()
	require.Equal(t, "* main", p.sh(p.repo, "git branch"))
}

func TestDeleteCommitsWhatIsLeftAndNamesTheIgnoredFiles(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	branch := branchOf(s)
	p.turn(s, "edit", "echo left > new.txt; echo x > build.log")

	deleted := p.delete(s)
	require.Equal(t, branch, deleted.GetBranch())
	require.Equal(t, []string{"build.log"}, deleted.GetIgnored())
	require.Equal(t, "left", p.sh(p.repo, "git show "+branch+":new.txt"))
	p.requireNothingKept()
}

func TestDeleteRemovesNothingIfTheCommitFails(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo left > new.txt; echo 'new.txt filter=broken' > .gitattributes")
	p.sh(p.repo, "git config filter.broken.clean false; git config filter.broken.required true")

	require.ErrorContains(t, s.Delete(p.Context()), "nothing was removed")
	require.Equal(t, "left", p.files(s)["new.txt"])
	p.turn(s, "mend", "rm .gitattributes")
	require.Equal(t, "left", p.sh(p.repo, "git show "+p.delete(s).GetBranch()+":new.txt"))
}

func TestWorkThatARefusedDeleteEndedIsOverAtItsLimit(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo left > new.txt; echo 'new.txt filter=broken' > .gitattributes")
	p.Agent.Next(testkit.Prompt, testkit.CallTool("execute", "make"), testkit.Say("It is running."))
	s.Prompt("build it").RequireCompleted()
	s.Expect(&messages.BackgroundWork{Active: true})
	limit := p.Runtime.Limits().BackgroundWork
	p.Clock.WaitTimer(limit)
	p.sh(p.repo, "git config filter.broken.clean false; git config filter.broken.required true")
	require.ErrorContains(t, s.Delete(p.Context()), "nothing was removed")

	p.Clock.Advance(limit)

	require.False(t, s.Expect(&messages.BackgroundWork{}).GetBackgroundWork().GetActive())
	require.False(t, s.Info().GetBackgroundWork())
}

func TestSessionWhoseRepositoryIsGoneCanBeDeletedAndKeepsItsFiles(t *testing.T) {
	p := newProject(t)
	here, elsewhere := p.session(inWorktree), p.session(inWorktree)
	p.turn(here, "edit", "echo left > new.txt")
	require.NoError(t, os.RemoveAll(elsewhere.Info().GetCwd()))
	require.NoError(t, os.RemoveAll(p.repo))

	moved := p.delete(here).GetMoved()
	require.Len(t, moved, 1)
	require.Equal(t, "left", p.read(moved[0])["new.txt"])
	require.Empty(t, p.delete(elsewhere).GetBranch())
}
