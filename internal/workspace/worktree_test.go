package workspace

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/agent/process"
)

func (r rig) finish() Finished {
	r.t.Helper()
	done, err := r.Finish(r.t.Context(), "What was left")
	require.NoError(r.t, err)
	require.NoDirExists(r.t, r.Folder)
	return done
}

func TestLocateFindsTheRepositoryTheBaseAndTheFolderWithin(t *testing.T) {
	t.Parallel()
	repo := repository(t, `mkdir sub; echo s >sub/s`)
	base := sh(t, repo, `git tag -am v v1; git rev-parse HEAD; git commit -q --allow-empty -m next`)
	origin, err := Locate(t.Context(), filepath.Join(repo, "sub"), "v1")
	require.NoError(t, err)
	require.Equal(t, Origin{Repository: sh(t, repo, "pwd -P"), Base: base, Within: "sub"}, origin)
	_, err = Locate(t.Context(), repo, "--all")
	require.ErrorContains(t, err, "names no commit")
	_, err = Locate(t.Context(), t.TempDir(), "")
	require.ErrorContains(t, err, "needs a git repository")
}

func TestAWorktreeIsWholeThoughTheUsersIsSparseAndIsMadeOnce(t *testing.T) {
	t.Parallel()
	repo := repository(t, `mkdir in out; echo x | tee in/x out/x`)
	sh(t, repo, `git sparse-checkout set in`)
	r := planned(t, repo, "s")
	var last [2]int
	require.NoError(t, r.Create(t.Context(), func(done, total int) { last = [2]int{done, total} }))
	require.Equal(t, [2]int{5, 5}, last)
	r.sh(`echo work >out/x`)
	require.NoError(t, r.Create(t.Context(), nil))
	require.Equal(t, "agentruntime/s\n M out/x", r.sh(`git branch --show-current; git status --porcelain`))
}

func TestAStoppedCheckoutLeavesNothing(t *testing.T) {
	t.Parallel()
	repo := repository(t, `echo 'b.txt filter=slow' >.gitattributes`)
	sh(t, repo, `git config filter.slow.smudge 'sleep 600'`)
	r := planned(t, repo, "s")
	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, r.Create(ctx, func(int, int) { cancel() }), context.Canceled)
	require.NoDirExists(t, r.Folder)
	require.Equal(t, "* main\n1", sh(t, repo, `git branch; git worktree list | grep -c .`))
}

func TestAWorktreeThatACrashLeftHalfMadeIsMadeAgain(t *testing.T) {
	t.Parallel()
	r := inWorktree(t, repository(t, ""))
	whole, _ := r.record()
	require.NoError(t, saveJSON(r.Dir, recordName, record{Common: whole.Common}))
	r.sh(`rm b.txt; : >` + whole.Own + `/index.lock`)
	require.False(t, r.Exists())
	require.NoError(t, r.Create(t.Context(), nil))
	require.Equal(t, "2", r.sh(`git status --porcelain; git worktree list | grep -c .`))
}

func TestCreateTakesNoBranchOrFolderOfTheUsers(t *testing.T) {
	t.Parallel()
	repo := repository(t, "")
	sh(t, repo, `git branch agentruntime/taken`)
	require.ErrorIs(t, planned(t, repo, "taken").Create(t.Context(), nil), ErrBranchTaken)
	r := planned(t, repo, "s")
	sh(t, repo, `mkdir `+r.Folder+`; echo mine >`+r.Folder+`/mine`)
	require.ErrorContains(t, r.Create(t.Context(), nil), "not empty")
	r.Worktree.Branch = "main"
	require.ErrorContains(t, r.rebuild(""), "valid branch name")
	r.sh(`test -f mine; git -C ` + repo + ` rev-parse agentruntime/taken`)
}

func TestIncludeCopiesOnlyIgnoredFilesThatAreListed(t *testing.T) {
	t.Parallel()
	repo := repository(t, `printf '.env\nconf/\n' >>.gitignore; printf '.env\nconf/\nuntracked\n' >.worktreeinclude`)
	sh(t, repo, `mkdir conf; echo x | tee .env conf/c untracked other.log; chmod 600 .env; ln -s c conf/link`)
	r := inWorktree(t, repo)
	want := r.files()
	want[".env"], want["conf/c"], want["conf/link"] = "600 x\n", "644 x\n", "-> c"
	for range 2 {
		require.NoError(t, r.Include(t.Context()))
		require.Equal(t, want, r.files())
	}
}

func TestSetupFailsWithTheEndOfItsOutputAndCanBeStopped(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(ctx context.Context, script string) error {
		return Setup(ctx, process.Config{Command: []string{"sh", "-c", script}, Env: os.Environ(), Dir: dir})
	}
	require.NoError(t, run(t.Context(), `cat; sleep 600 & touch done`))
	require.FileExists(t, filepath.Join(dir, "done"))
	err := run(t.Context(), `seq 100000; echo broken >&2; exit 3`)
	require.ErrorContains(t, err, "exit status 3")
	require.ErrorContains(t, err, "100000\nbroken")
	require.Less(t, len(err.Error()), 16<<10)
	require.ErrorIs(t, run(cutAfter(t, 0), `sleep 600`), context.Canceled)
}

func TestFinishCommitsWhatIsLeftWithNoIdentityAndMayBeRepeated(t *testing.T) {
	t.Parallel()
	repo := repository(t, `mkdir dir; echo d | tee dir/d hidden skipped`)
	r := inWorktree(t, repo)
	r.sh(`git update-index --assume-unchanged hidden; git update-index --skip-worktree skipped; : >"$(git rev-parse --git-path index.lock)"
		rm -r b.txt dir; ln -s . dir; echo left | tee a.txt hidden skipped new x.log`)
	want := Finished{Branch: "agentruntime/s", Ignored: []string{"x.log"}}
	require.Equal(t, want, r.finish())
	require.Equal(t, want, r.finish())
	require.Equal(t, "agentruntime What was left\n\nM\ta.txt\nD\tb.txt\nA\tdir\nD\tdir/d\nM\thidden\nA\tnew\nM\tskipped\n1",
		sh(t, repo, `git show --name-status --no-renames --format='%an %s' agentruntime/s; git status --porcelain; git worktree list | grep -c .`))
}

func TestFinishLosesNoCommitWhereverHeadHasGone(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]string{"detached": "checkout -q --detach HEAD~", "orphan": "checkout -q --orphan o"} {
		repo := repository(t, "")
		r := inWorktree(t, repo)
		r.sh(`echo 1 >one; git add one; git commit -qm on-branch; git ` + leave + `; echo 2 >two; git add two; git commit -qm elsewhere; echo 3 >three`)
		r.finish()
		require.Equal(t, "What was left\nbase\nelsewhere\non-branch\n3", sh(t, repo, `git log --format=%s agentruntime/s | sort; git show agentruntime/s:three`), name)
	}
}

func TestIfTheCommitFailsNothingIsRemoved(t *testing.T) {
	t.Parallel()
	repo := repository(t, `echo 'new filter=broken' >.gitattributes`)
	r := inWorktree(t, repo)
	r.sh(`git config filter.broken.clean false; git config filter.broken.required true; echo work >new`)
	_, err := r.Finish(t.Context(), "m")
	require.ErrorContains(t, err, "nothing was removed")
	require.Equal(t, "?? new", r.sh(`git status --porcelain`))
}

func TestOurGitRunsNothingThatAConfinedAgentWrote(t *testing.T) {
	t.Parallel()
	// The user's configuration names programs among the files, as husky and some filters do.
	repo, ran := repository(t, `git init -q sub; git -C sub commit -q --allow-empty -m s`), filepath.Join(t.TempDir(), "ran")
	r := inWorktree(t, repo)
	sh(t, repo, `git config core.hooksPath hooks; git config core.fsmonitor ./mark; git config filter.f.clean ./mark; git config filter.f.required true; git config diff.d.textconv ./mark`)
	r.Worktree.Confined = true
	loan, err := r.Lend(t.Context())
	require.NoError(t, err)
	turn := r.turn(`printf '#!/bin/sh\ntouch ` + ran + `\n' >mark; chmod +x mark; mark=$PWD/mark
		mkdir hooks; for hook in pre-commit post-commit reference-transaction post-index-change post-checkout; do cp mark hooks/$hook; done
		for nested in sub own; do git init -q $nested; (cd $nested; echo x >x; git add x; git commit -qm x; echo y >x; echo '* filter=g' >.gitattributes
			git config core.fsmonitor $mark; git config filter.g.clean $mark); done
		echo '* filter=f filter=g diff=d' >hooks/.gitattributes; echo '* filter=f diff=d' >.gitattributes; echo agent >a.txt
		echo "gitdir: $PWD/own/.git" >.git; echo $PWD/own/.git >` + loan.Private + `/commondir`)
	r.export("", turn)
	plan := r.rewind(turn)
	r.rewind(Turn{plan.From, plan.To})
	done := r.finish()
	require.NoFileExists(t, ran)
	require.Equal(t, "agent", sh(t, repo, `git show --no-textconv agentruntime/s:a.txt`))
	require.Equal(t, []string{r.Folder + ".kept/sub", r.Folder + ".kept/own"}, done.Moved)
	require.Equal(t, "y", sh(t, done.Moved[1], `cat x; test -d .git`))
}
