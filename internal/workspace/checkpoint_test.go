package workspace

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFilesComeBackByteForByteWithModesAndLinks(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, `echo '* text=auto eol=lf ident filter=x' >.gitattributes`))
	r.sh(`git config core.autocrlf true; git config filter.x.clean 'tr a-z A-Z'
		printf 'a\r\n$Id: x $\0' >crlf; echo s >secret; chmod 600 secret; echo x >run; chmod 755 run; ln -s /nowhere link
		echo odd >"$(printf 'new\nline "\\\377')"; echo d >./-dash; : >empty`)
	want := r.files()
	turn := r.turn(`rm crlf link new* empty ./-dash; chmod 644 secret run; ln -s a.txt crlf`)
	r.rewind(turn)
	require.Equal(t, want, r.files())
	require.Equal(t, turn.Before, r.checkpoint())
}

func TestACheckpointAndARewindLeaveTheUsersGitAlone(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, ""))
	r.sh(`echo stashed >a.txt; git stash -q; echo staged >b.txt; git add b.txt; echo more >>b.txt`)
	want := filesIn(t, filepath.Join(r.Folder, ".git", "objects"))
	const state = `cat .git/HEAD; cksum .git/index; git for-each-ref; ls -a .git`
	was := r.sh(state)
	r.rewind(r.turn(`echo agent >b.txt`))
	require.Equal(t, was, r.sh(state))
	require.Equal(t, want, filesIn(t, filepath.Join(r.Folder, ".git", "objects")))
}

func TestAnEditIsSeenThoughSizeAndDateAreTheSame(t *testing.T) {
	t.Parallel()
	r := inFolder(t, t.TempDir())
	r.sh(`echo one >a; touch -t 202001010000 a`)
	require.Equal(t, []Change{{"a", Modified}}, r.changes(r.turn(`echo two >a; touch -t 202001010000 a`)))
}

func TestIgnoredFilesAreNotKeptUnlessTracked(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, `echo t >kept.log; git add -f kept.log; echo mine >>.git/info/exclude; echo also >.git/more; git config core.excludesFile "$PWD/.git/more"`))
	require.Equal(t, []Change{{"kept.log", Modified}}, r.changes(r.turn(`echo x | tee kept.log new.log mine also`)))
}

func TestAFolderWithinARepositoryKeepsOnlyItself(t *testing.T) {
	t.Parallel()
	repo := repository(t, `mkdir 'sub[1]' scratch scratch/in; echo s >'sub[1]/s'; echo scratch >>.gitignore`)
	r := inFolder(t, filepath.Join(repo, "sub[1]"))
	require.Equal(t, []Change{{"s", Modified}}, r.changes(r.turn(`echo x | tee s x.log ../a.txt`)))

	for _, ignored := range []string{"scratch", "scratch/in"} {
		r = inFolder(t, filepath.Join(repo, ignored))
		require.Equal(t, []Change{{"f", Added}}, r.changes(r.turn(`echo x >f`)), ignored)
	}
}

func TestTheFilesOfANestedRepositoryAreKeptButNotItsHistory(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, `git init -q sub; (cd sub; echo s >s; git add s; git commit -qm s)`))
	turn := r.turn(`echo x >sub/s; git init -q new; echo n >new/n`)
	require.Equal(t, []Change{{"new/n", Added}, {"sub/s", Modified}}, r.changes(turn))
	r.rewind(turn)
	require.Equal(t, "s", r.sh(`cat sub/s; test -d new/.git; test ! -e new/n`))
}

func TestPastALimitNothingIsKept(t *testing.T) {
	t.Parallel()
	for unit, limits := range map[string]Limits{"files": {Files: 2}, "bytes": {Bytes: 2}} {
		r := inFolder(t, repository(t, ""))
		r.Limits = limits
		_, err := r.Checkpoint(t.Context())
		require.Equal(t, &LimitError{2, unit}, err)
		require.Zero(t, bytesIn(t, filepath.Join(r.store().dir, "objects")))
	}
}

func (r rig) store() store {
	s, err := openStore(filepath.Join(r.Dir, "checkpoints"), r.Limits.orDefaults())
	require.NoError(r.t, err)
	return s
}

func TestAnUnchangedTurnStoresNothingEvenWithTheStoreInTheFolder(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, "mkdir home"))
	r.Dir, r.Skip = filepath.Join(r.Folder, "kept"), []string{filepath.Join(r.Folder, "home")}
	first := r.checkpoint()
	size := bytesIn(t, r.Dir)
	r.sh(`touch a.txt; echo x >home/db`)
	require.Equal(t, first, r.checkpoint())
	require.Equal(t, size, bytesIn(t, r.Dir))
}

func TestWhatAKillLeavesDoesNotStopTheNextCheckpoint(t *testing.T) {
	t.Parallel()
	r := inFolder(t, repository(t, ""))
	first := r.checkpoint()
	sh(t, r.store().dir, `echo torn >`+indexName+`; echo x >objects/pack/tmp_pack_1; : >index.lock`)
	require.Equal(t, first, r.checkpoint())
	require.NoFileExists(t, filepath.Join(r.store().dir, "objects/pack/tmp_pack_1"))
}

func TestGitAppliesThePatch(t *testing.T) {
	t.Parallel()
	const base = `echo f >swap; mkdir dir; echo d >dir/d; echo '* -diff' >.gitattributes`
	r, other := inFolder(t, repository(t, base)), inFolder(t, repository(t, base))
	turn := r.turn(`echo changed >a.txt; rm -r b.txt swap dir; printf '\0\1\2' >binary; ln -s a.txt link; chmod 755 .gitattributes; mkdir swap; echo s >'swap/a b'; echo d >dir`)
	var patch, stat strings.Builder
	require.NoError(t, r.Patch(t.Context(), &patch, turn.Before, turn.After))
	require.Contains(t, patch.String(), "+changed")
	file := filepath.Join(t.TempDir(), "patch")
	require.NoError(t, os.WriteFile(file, []byte(patch.String()), 0o600))
	other.sh("git apply " + file)
	require.Equal(t, r.files(), other.files())
	require.NoError(t, r.Stat(t.Context(), &stat, turn.Before, turn.After))
	require.Contains(t, stat.String(), "9 files changed")
}

func TestAFileThatComesToBeIgnoredIsNotShownAsDeleted(t *testing.T) {
	t.Parallel()
	r := inFolder(t, t.TempDir())
	r.sh(`echo x >notes`)
	turn := r.turn(`echo notes >.gitignore`)
	require.Equal(t, []Change{{".gitignore", Added}}, r.changes(turn))
	var patch strings.Builder
	require.NoError(t, r.Patch(t.Context(), &patch, turn.Before, turn.After))
	require.NotContains(t, patch.String(), "deleted")
}

func TestAnUnknownCheckpointIsAnError(t *testing.T) {
	t.Parallel()
	r := inFolder(t, t.TempDir())
	for _, id := range []Checkpoint{"", "--output=x", Checkpoint(strings.Repeat("a", 40))} {
		_, err := r.Changes(t.Context(), id, r.checkpoint())
		require.ErrorIs(t, err, ErrNoCheckpoint)
	}
}

func TestTheUsersGitVariablesDoNotApply(t *testing.T) {
	repo, elsewhere := repository(t, ""), t.TempDir()
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_CONFIG_PARAMETERS"} {
		t.Setenv(name, filepath.Join(elsewhere, name))
	}
	r := inWorktree(t, repo)
	require.Equal(t, []Change{{"a.txt", Modified}}, r.changes(r.turn(`echo x >a.txt`)))
	require.Empty(t, filesIn(t, elsewhere))
}

func TestWithoutGitTheErrorSaysHowToInstallIt(t *testing.T) {
	_, err := Check(t.Context())
	require.NoError(t, err)
	t.Setenv("PATH", t.TempDir())
	_, err = Check(t.Context())
	require.ErrorContains(t, err, "apt-get install git")
	_, err = inFolder(t, t.TempDir()).Checkpoint(t.Context())
	require.ErrorIs(t, err, ErrNoGit)
}

func TestARepositoryThatAnAgentMakesOfTheFolderRunsNothing(t *testing.T) {
	t.Parallel()
	r, ran := inFolder(t, t.TempDir()), filepath.Join(t.TempDir(), "ran")
	r.rewind(r.turn(`git init -q; echo x >x; git add x; echo y >x; echo '* filter=f' >.gitattributes
		for key in core.fsmonitor core.pager filter.f.clean; do git config $key 'touch ` + ran + `'; done`))
	require.NoFileExists(t, ran)
	require.Empty(t, r.files())
}
