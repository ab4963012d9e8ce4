package agentruntime_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

// tree is the contents of files, by path.
type tree = map[string]string

var (
	inWorktree      = agentruntime.Workspace{Worktree: true}
	withCheckpoints = agentruntime.Workspace{Checkpoints: true}
)

// project is a runtime and a user's repository, which has a.txt and b.txt, and ignores *.log.
type project struct {
	*testkit.Kit
	t                *testing.T
	repo, workspaces string
}

func newProject(t *testing.T, configure ...func(*agentruntime.Config)) *project {
	t.Helper()
	t.Parallel()
	p := &project{t: t, repo: t.TempDir(), workspaces: t.TempDir()}
	p.Kit = testkit.New(t, slices.Insert(configure, 0, func(c *agentruntime.Config) { c.WorkspaceDir = p.workspaces })...)
	p.sh(p.repo, `git init -q -b main; echo one > a.txt; echo two > b.txt; echo '*.log' > .gitignore; git add .; git commit -qm first`)
	return p
}

func runScript(dir, script string) (string, error) {
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func (p *project) sh(dir, script string) string {
	p.t.Helper()
	out, err := runScript(dir, script)
	require.NoError(p.t, err)
	return out
}

// runs is the step of an agent that runs a script.
func runs(script string) testkit.Step {
	return testkit.InFolder(func(cwd string) error { _, err := runScript(cwd, script); return err })
}

func (p *project) session(workspace agentruntime.Workspace) *testkit.Session {
	p.t.Helper()
	return p.NewSession(agentruntime.SessionOptions{Cwd: p.repo, Workspace: workspace})
}

// turn has the agent run a script, and returns the run's id.
func (p *project) turn(s *testkit.Session, prompt, script string) uint64 {
	p.t.Helper()
	p.Agent.Next(testkit.Prompt, runs(script))
	run := s.Prompt(prompt)
	run.RequireCompleted()
	return run.ID()
}

// told prompts the agent, and returns all that it was sent.
func (p *project) told(s *testkit.Session) string {
	p.t.Helper()
	p.Agent.Mark()
	s.Prompt("go on").RequireCompleted()
	return strings.Join(p.Agent.Calls(testkit.Prompt)[0].Texts(), "\n")
}

// files returns what is in a session's folder.
func (p *project) files(s *testkit.Session) tree {
	p.t.Helper()
	return p.read(s.Info().GetCwd())
}

func (p *project) read(dir string) tree {
	p.t.Helper()
	found := tree{}
	require.NoError(p.t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case path == ".git" && entry.IsDir():
			return fs.SkipDir
		case !entry.IsDir() && !strings.HasPrefix(path, ".git"):
			var data []byte
			data, err = os.ReadFile(filepath.Join(dir, path))
			found[path] = strings.TrimSuffix(string(data), "\n")
		}
		return err
	}))
	return found
}

func (p *project) diff(s *testkit.Session, run uint64) string {
	p.t.Helper()
	patch, err := s.Diff(p.Context(), run)
	require.NoError(p.t, err)
	return string(patch)
}

func (p *project) rewind(s *testkit.Session, options agentruntime.RewindOptions) *messages.RewindResponse {
	p.t.Helper()
	response, err := s.Rewind(p.Context(), options)
	require.NoError(p.t, err)
	return response
}

func (p *project) fork(s *testkit.Session, run uint64) *testkit.Session {
	p.t.Helper()
	fork, err := s.Fork(p.Context(), "", run)
	require.NoError(p.t, err)
	return p.Probe(fork)
}

func (p *project) delete(s *testkit.Session) *messages.DeleteSessionResponse {
	p.t.Helper()
	response, err := p.Runtime.Do(p.Context(), &messages.DeleteSessionRequest{Session: s.ID()})
	require.NoError(p.t, err)
	return response.(*messages.DeleteSessionResponse)
}

// lock holds up all work on a session's files until it is closed.
func (p *project) lock(s *testkit.Session) *flock.Flock {
	p.t.Helper()
	lock := flock.New(filepath.Join(p.workspaces, "checkpoints", s.ID(), "lock"))
	require.NoError(p.t, lock.Lock())
	return lock
}

// loseDisk crashes the runtime, and opens it again with no worktree or checkpoint.
func (p *project) loseDisk() {
	p.t.Helper()
	p.Crash()
	require.NoError(p.t, os.RemoveAll(p.workspaces))
}

func (p *project) requireNothingKept() {
	p.t.Helper()
	require.Empty(p.t, p.sh(p.workspaces, "find . -mindepth 2"))
	require.NotContains(p.t, p.sh(p.repo, "git worktree list"), "\n")
}

func branchOf(s *testkit.Session) string { return s.Info().GetWorkspace().GetWorktree().GetBranch() }
