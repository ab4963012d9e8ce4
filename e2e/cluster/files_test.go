//go:build e2e && linux

package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime/internal/testing/rig"
	"github.com/agentruntime/agentruntime/messages"
)

func TestLostNodesFilesAreFoundOnAnother(t *testing.T) {
	t.Parallel()
	c := newCluster(t, shortLease).grow(2)
	request := c.creation("s")
	request.Workspace = &messages.WorkspaceOptions{Worktree: true}
	sh := func(script string) {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = request.GetCwd()
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	sh("git init -q; git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m first; cp -R .git ../untouched")
	s := c.create(c.other(), request)
	owner := s.owner(c.other())
	other, lost := c.other(owner), s.info(owner).GetCwd()
	s.ask(owner, "@write kept.txt "+marker)
	held := s.hold(owner)
	rig.WriteFile(t, filepath.Join(lost, "in-flight.txt"), "")

	owner.kill()
	require.NoError(t, os.RemoveAll(filepath.Join(owner.dir, "state", "workspaces")))
	require.NoError(t, os.RemoveAll(owner.agentFiles))
	// The other node's clone has only the base commit.
	sh("rm -rf .git; mv ../untouched .git")

	s.end(other, held, interrupted)
	next := s.end(other, s.begin(other, "next"), completed)
	cwd := s.info(other).GetCwd()
	require.Contains(t, cwd, other.dir)
	require.Contains(t, string(must(os.ReadFile(filepath.Join(cwd, "kept.txt")))(t)), marker)
	require.NoFileExists(t, filepath.Join(cwd, "in-flight.txt"))
	require.True(t, slices.ContainsFunc(payloads(next, (*messages.Event).GetPromptSent), (*messages.PromptSent).GetMovedNote), "the agent is told")
}
