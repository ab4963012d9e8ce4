package workspace

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARewindChangesOnlyWhatTheTurnsDidAndNamesOthersEdits(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, ""))
	first := r.turn(`echo agent | tee a.txt between since`)
	r.sh(`echo mine | tee between b.txt`)
	second := r.turn(`echo again | tee a.txt between`)
	r.sh(`echo mine >since`)
	before := r.files()

	plan := r.rewind(first, second)
	require.Equal(t, []string{"a.txt", "between", "since"}, plan.Paths)
	require.Equal(t, []string{"between", "since"}, plan.Edited)
	require.Equal(t, "a.txt\nb.txt\none\nmine", r.sh(`ls; cat a.txt b.txt`))

	require.Empty(t, r.rewind(Turn{Before: plan.From, After: plan.To}).Edited)
	require.Equal(t, before, r.files())
}

func TestARewindSparesIgnoredFilesWhateverTheTurnDidToTheList(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, `echo build/ >>.gitignore`))
	r.sh(`mkdir build logs; echo mine | tee mine.log build/out logs/old.log notes`)
	plan := r.rewind(r.turn(`echo notes >.gitignore; echo agent | tee notes logs/new`))
	require.Equal(t, []string{"build/out", "logs/old.log", "mine.log", "notes"}, plan.Left)
	require.Equal(t, "mine\nmine\nmine\nagent\n*.log\nbuild/", r.sh(`cat mine.log build/out logs/* notes .gitignore`))
}

func TestARewindSwapsFilesAndFoldersBack(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, `mkdir -p dir/deep; echo d >dir/deep/d`))
	want := r.files()
	turn := r.turn(`rm -r dir a.txt; echo f >dir; mkdir -p a.txt/empty new/deep; echo x | tee a.txt/x new/deep/n`)
	r.sh(`echo mine >a.txt/mine`)
	require.Equal(t, []string{"a.txt/mine"}, r.rewind(turn).Edited)
	require.Equal(t, want, r.files())
	r.sh(`test ! -e new`)

	turn = r.turn(`rm a.txt; mkdir a.txt; echo x >a.txt/x.log`)
	require.Equal(t, []string{"a.txt"}, r.rewind(turn).Left)
	r.sh(`test -f a.txt/x.log`)
}

func TestARewindFollowsNoLink(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	sh(t, outside, `echo outside >d`)
	r := inFolder(t, repository(t, `mkdir dir; echo d >dir/d`))
	want := r.files()
	r.rewind(r.turn(`rm -r dir a.txt; ln -s ` + outside + ` dir; ln -s ` + outside + `/d a.txt`))
	require.Equal(t, want, r.files())

	plan := r.plan(r.turn(`echo agent >dir/d`))
	r.sh(`rm -r dir; ln -s .git dir`)
	left, err := r.Apply(t.Context(), plan.From, plan.To)
	require.NoError(t, err)
	require.Equal(t, []string{"dir/d"}, left)
	r.sh(`test ! -e .git/d`)
	require.Equal(t, map[string]string{"d": "644 outside\n"}, filesIn(t, outside))
}

func TestAnEditAfterThePlanSurvivesTheApply(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, ""))
	plan := r.plan(r.turn(`echo agent | tee a.txt b.txt new`))
	r.sh(`echo mine | tee a.txt new`)
	left, err := r.Apply(t.Context(), plan.From, plan.To)
	require.NoError(t, err)
	require.Equal(t, []string{"a.txt", "new"}, left)
	require.Equal(t, "mine\ntwo\nmine", r.sh(`cat a.txt b.txt new`))
}

func TestARewindThatIsCutShortAnywhereEndsByRepeating(t *testing.T) {
	t.Parallel()
	r := inWorktree(t, repository(t, ""))
	want := r.files()
	plan := r.plan(r.turn(`echo x | tee a.txt new; rm b.txt; git add -A; git commit -qm agent`))
	cuts := 0
	for ; ; cuts++ {
		if _, err := r.Apply(cutAfter(t, 3*cuts), plan.From, plan.To); err == nil {
			break
		}
	}
	require.Greater(t, cuts, 5)
	require.Equal(t, want, r.files())
	require.Equal(t, r.Worktree.Base, r.sh(`git status --porcelain; git rev-parse HEAD`))
}

func TestTheBranchGoesBackAndForthAcrossAGC(t *testing.T) {
	t.Parallel()
	repo := repository(t, "")
	r := inWorktree(t, repo)
	r.turn(`echo 1 >a.txt; git commit -qam first`)
	second := r.turn(`git reset -q --hard HEAD~; git checkout -qb elsewhere; echo 2 >a.txt; git commit -qam second`)
	const prune = `git reflog expire --expire=now --all; git gc -q --prune=now`
	r.sh(`rm "$(git rev-parse --git-path ORIG_HEAD)"; echo staged >b.txt; git add b.txt; cd ` + repo + `; ` + prune +
		`; cd - >/dev/null; mkdir -p "$(git rev-parse --git-path refs/heads/agentruntime)"; touch -t 202001010000 "$(git rev-parse --git-path index.lock)" "$(git rev-parse --git-path refs/heads/agentruntime/s.lock)" "$(git rev-parse --git-path HEAD.lock)"`)

	plan := r.rewind(second)
	require.Empty(t, plan.Edited)
	require.Equal(t, "agentruntime/s\nfirst\nM  b.txt", r.sh(`git branch --show-current; git log -1 --format=%s; git status --porcelain`))

	sh(t, repo, `git branch -qD elsewhere; `+prune)
	r.rewind(Turn{Before: plan.From, After: plan.To})
	require.Equal(t, "second\n2", r.sh(`git log -1 --format=%s; cat a.txt; git fsck --no-dangling`))
}

func TestARewindNamesTheBranchIfTheUserHasCommitted(t *testing.T) {
	t.Parallel()
	r := inWorktree(t, repository(t, ""))
	turn := r.turn(`echo 1 >a.txt; git commit -qam agent`)
	r.sh(`echo mine >b.txt; git commit -qam mine`)
	require.Equal(t, []string{"branch agentruntime/s"}, r.plan(turn).Edited)
}

func TestARewindEndsTheMergeThatTheTurnBegan(t *testing.T) {
	t.Parallel()
	repo := repository(t, "")
	r := inWorktree(t, repo)
	sh(t, repo, `echo theirs >a.txt; git commit -qam theirs`)
	r.sh(`echo ours >a.txt; git commit -qam ours`)
	r.rewind(r.turn(`! git merge main`))
	require.Equal(t, "ours", r.sh(`git status --porcelain; git rev-parse -q --verify MERGE_HEAD || cat a.txt`))
}
