package workspace

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func clone(t testing.TB, repo string) string {
	dir := t.TempDir()
	sh(t, dir, `git clone -q --no-local --single-branch `+repo+` .`)
	return dir
}

func TestAnotherMachineRebuildsFilesBranchAndCheckpoints(t *testing.T) {
	t.Parallel()
	repo := repository(t, `head -c 200000 /dev/urandom >big`)
	r, there := inWorktree(t, repo), planned(t, clone(t, repo), "s")
	first := r.turn(`echo 1 >a.txt; git commit -qam agent; rm b.txt; echo s >secret; chmod 600 secret; ln -s a.txt link`)
	atFirst := r.files()
	idle := r.turn(`true`)
	third := r.turn(`echo 3 >a.txt; git commit -qm again a.txt; head -c 100000 /dev/urandom >new`)
	fourth := r.turn(`echo 4 >>new`)
	blobs := [][]byte{r.export("", first), r.export(first.After, idle), r.export(idle.After, third), r.export(third.After, fourth)}
	require.Less(t, len(blobs[0]), 2000, "the base is left out")
	require.Empty(t, blobs[1])
	require.Less(t, len(blobs[3]), 2000, "a small edit is small")

	const state = `git status --porcelain; git log --format='%H'; git branch --show-current`
	for range 2 {
		require.NoError(t, there.rebuild(fourth.After, blobs...))
		require.Equal(t, r.files(), there.files())
		require.Equal(t, r.sh(state), there.sh(state))
	}
	next := there.turn(`echo 5 >a.txt`)
	require.NoError(t, r.rebuild(next.After, there.export(fourth.After, next)), "the session comes back")
	require.Equal(t, there.files(), r.files())
	there.rewind(third, fourth, next)
	require.Equal(t, atFirst, there.files())

	fork := planned(t, repo, "fork")
	require.NoError(t, fork.rebuild(first.After, blobs[0]))
	require.Equal(t, atFirst, fork.files())
}

func TestARebuildTakesOverALostNodesBranchAndKeepsItsLaterCommits(t *testing.T) {
	t.Parallel()
	repo := repository(t, "")
	lost, there := inWorktree(t, repo), planned(t, repo, "s")
	turn := lost.turn(`echo 1 >a.txt; git commit -qam stored`)
	blob := lost.export("", turn)
	later := lost.sh(`echo 2 >a.txt; git commit -qam later; git rev-parse --short=8 HEAD`)
	require.NoError(t, there.rebuild(turn.After, blob))
	require.Equal(t, "1\nstored\n2", there.sh(`cat a.txt; git status --porcelain; git log -1 --format=%s; git show agentruntime/s-`+later+`:a.txt`))
}

func TestChangesThatAreTooLargeDamagedOrWithoutTheirBaseAreErrors(t *testing.T) {
	t.Parallel()
	repo := repository(t, "")
	r := inWorktree(t, repo)
	first, second := r.turn(`head -c 5000 /dev/urandom >big`), r.turn(`echo 2 >a.txt`)
	blob := r.export("", first)
	for name, bad := range map[string][]byte{"cut": blob[:len(blob)-9], "junk": []byte("junk"), "gap": r.export(first.After, second), "flip": bytes.Replace(blob, blob[2000:2008], []byte("12345678"), 1)} {
		there := planned(t, repo, name)
		require.Error(t, there.rebuild(second.After, bad), name)
		require.Empty(t, there.sh(`git status --porcelain`))
	}
	stranger := planned(t, repository(t, `echo x >other`), "s")
	stranger.Worktree.Base = r.Worktree.Base
	require.ErrorIs(t, stranger.rebuild(first.After, blob), ErrNoBase)

	r.Limits.BlobBytes = 4000
	_, err := r.Export(t.Context(), "", first.After)
	require.Equal(t, &LimitError{4000, "bytes of changes"}, err)
}

func TestAnImportWritesNeitherOutsideTheFolderNorIntoGit(t *testing.T) {
	t.Parallel()
	repo, outside := repository(t, ""), t.TempDir()
	for name, entries := range map[string]string{
		"up": `040000 tree $dir\t..`, "git": `100644 blob $blob\t.git`, "case": `040000 tree $dir\t.GIT`,
		"link": `120000 blob $link\tx\n040000 tree $dir\tx`,
	} {
		maker, there := t.TempDir(), planned(t, repo, name)
		id := sh(t, maker, `git init -q; blob=$(echo x | git hash-object -w --stdin); link=$(printf `+outside+` | git hash-object -w --stdin)
			dir=$(printf "100644 blob $blob\tplanted\n" | git mktree); files=$(printf "`+entries+`\n" | git mktree)
			id=$(git commit-tree -m m $(printf "040000 tree $files\tfiles\n160000 commit `+there.Worktree.Base+`\thead\n100644 blob $blob\tignored\n" | git mktree))
			echo $id | git pack-objects -q --revs --stdout >pack; echo $id`)
		pack := filesIn(t, maker)["pack"][len("644 "):]
		line, err := json.Marshal(header{Format: blobFormat, Base: there.Worktree.Base, FileBytes: len(pack)})
		require.NoError(t, err)
		err = there.rebuild(Checkpoint(id), slices.Concat(line, []byte("\n"+pack)))
		require.Regexp(t, "leads out of the folder or into .git|in the way", err, name)
		require.Equal(t, name, there.sh(`ls -A ..; git rev-parse --git-dir >/dev/null; test ! -e .GIT/planted`))
		require.NoFileExists(t, filepath.Join(outside, "planted"))
	}
}
