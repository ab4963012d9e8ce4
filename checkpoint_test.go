package agentruntime_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func (p *project) changed(s *testkit.Session, run uint64) (kinds map[string]string, omitted uint64) {
	p.t.Helper()
	result, err := s.Run(run).Wait(p.Context())
	require.NoError(p.t, err)
	kinds = map[string]string{}
	for _, change := range result.Files.GetChanges() {
		kinds[change.GetPath()] = change.GetKind()
	}
	return kinds, result.Files.GetOmitted()
}

func notices(s *testkit.Session) (text string) {
	for _, e := range s.Stored(&messages.OtherUpdate{}) {
		text += e.String()
	}
	return text
}

func TestDiffOfOneRunOrOfAllIsAPatchThatGitApplies(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "one", `printf '\0\1' > new.bin; rm b.txt`)
	last := p.diff(s, p.turn(s, "two", "echo second > a.txt"))
	require.Contains(t, last, "+second")
	require.NotContains(t, last, "new.bin")

	patch := filepath.Join(t.TempDir(), "patch")
	require.NoError(t, os.WriteFile(patch, []byte(p.diff(s, 0)), 0o600))
	p.sh(p.repo, "git apply "+patch)
	require.Equal(t, p.files(s), p.read(p.repo))
}

func TestRunListsTheFilesThatItChanged(t *testing.T) {
	p := newProject(t)
	s := p.session(withCheckpoints)
	p.sh(p.repo, "echo mine > mine.txt")
	kinds, _ := p.changed(s, p.turn(s, "edit", `echo x > a.txt; rm b.txt; touch build.log "$(printf 'bad\377')"`))
	require.Equal(t, map[string]string{"a.txt": "modified", "b.txt": "deleted", `"bad\xff"`: "added"}, kinds)

	kinds, omitted := p.changed(s, p.turn(s, "many", "seq 1005 | xargs touch"))
	require.Len(t, kinds, 1000)
	require.EqualValues(t, 5, omitted)
}

func TestCheckpointsLeaveTheUsersGitAloneAndGoWithTheSession(t *testing.T) {
	p := newProject(t)
	const gitState = "find .git -type f | sort | xargs cksum"
	before := p.sh(p.repo, "echo staged > b.txt; git add b.txt; "+gitState)
	s := p.session(withCheckpoints)
	p.turn(s, "edit", "echo x > a.txt")
	p.rewind(s, agentruntime.RewindOptions{})
	p.delete(s)

	require.Equal(t, before, p.sh(p.repo, gitState))
	require.Equal(t, tree{"a.txt": "one", "b.txt": "staged"}, p.read(p.repo))
	p.requireNothingKept()
}

func TestCheckpointsInAnyFolderLeaveOutTheRuntimesOwnFiles(t *testing.T) {
	folder := t.TempDir()
	home := filepath.Join(folder, "home")
	p := newProject(t, func(c *agentruntime.Config) {
		c.WorkspaceDir, c.Sandbox.Hide = filepath.Join(home, "workspaces"), []string{home}
	})
	s := p.NewSession(agentruntime.SessionOptions{Cwd: folder, Workspace: withCheckpoints})
	kinds, _ := p.changed(s, p.turn(s, "edit", "touch new.txt home/server.log"))
	require.Equal(t, map[string]string{"new.txt": "added"}, kinds)
}

func TestPastALimitWorkGoesOnAndNoUndoIsPretended(t *testing.T) {
	p := newProject(t)
	s := p.session(withCheckpoints)
	run := p.turn(s, "grow", "truncate -s 3G huge; echo x > a.txt")
	require.Contains(t, notices(s), "past the limit")

	require.NoError(t, os.Remove(filepath.Join(p.repo, "huge")))
	_, err := s.Rewind(p.Context(), agentruntime.RewindOptions{})
	require.ErrorContains(t, err, "has no checkpoint")
	_, err = s.Diff(p.Context(), run)
	require.ErrorIs(t, err, agentruntime.ErrInvalid)
	p.rewind(s, agentruntime.RewindOptions{KeepFiles: true})
	require.Equal(t, "x", p.files(s)["a.txt"])
}

func TestPatchThatIsTooLargeSaysSo(t *testing.T) {
	p := newProject(t)
	s := p.session(withCheckpoints)
	p.turn(s, "grow", `head -c 1000000 /dev/zero | tr '\0' x > 0; for i in $(seq 34); do ln 0 $i; done`)
	_, err := s.Diff(p.Context(), 0)
	require.ErrorContains(t, err, "limit of 32 MiB")
}

func TestUnchangedTurnStoresNoFilesAndClientsGetNone(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo x > a.txt")
	require.NotEmpty(t, s.Stored(&messages.FilesStored{})[0].GetFilesStored().GetData())
	s.Mark()
	p.turn(s, "look", "true")
	s.RequireNo(&messages.FilesStored{})
	for event, err := range s.Events(p.Context(), 0) {
		require.NoError(t, err)
		require.Empty(t, event.GetFilesStored().GetData())
	}
}

func TestSlowCheckpointDelaysNeitherStopNorAnotherSession(t *testing.T) {
	p := newProject(t)
	slow, other := p.session(inWorktree), p.session(inWorktree)
	// No checkpoint of the session ends while the test holds this.
	lock := p.lock(slow)
	run := slow.Prompt("wait")
	slow.Expect(&messages.RunStarted{})

	p.turn(other, "edit", "echo x > a.txt")
	slow.Stop()
	run.RequireInterrupted()
	slow.RequireNo(&messages.PromptSent{})

	require.NoError(t, lock.Close())
	require.Contains(t, p.diff(slow, p.turn(slow, "edit", "echo later > a.txt")), "+later")
}
