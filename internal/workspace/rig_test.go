package workspace

import (
	"context"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	// No test may depend on the git configuration of whoever runs it.
	_, _ = os.Setenv("HOME", os.DevNull), os.Unsetenv("XDG_CONFIG_HOME")
	goleak.VerifyTestMain(m)
}

// sh runs a script as a user or an agent would.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", "umask 022\n"+script)
	cmd.Dir = dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=u", "GIT_AUTHOR_EMAIL=u@example.com", "GIT_COMMITTER_NAME=u", "GIT_COMMITTER_EMAIL=u@example.com",
	}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, out)
	return strings.TrimSpace(string(out))
}

// repository has a.txt, b.txt and a .gitignore of *.log, and whatever the script adds, in one commit.
func repository(t testing.TB, script string) string {
	dir := t.TempDir()
	sh(t, dir, "git init -q -b main; echo one >a.txt; echo two >b.txt; echo '*.log' >.gitignore\n"+script+"\ngit add -A; git commit -qm base")
	return dir
}

type rig struct {
	Workspace
	t testing.TB
}

func inFolder(t testing.TB, folder string) rig {
	return rig{Workspace{Folder: folder, Dir: filepath.Join(t.TempDir(), "kept")}, t}
}

// planned describes a worktree that is not made yet.
func planned(t testing.TB, repo, name string) rig {
	origin, err := Locate(t.Context(), repo, "")
	require.NoError(t, err)
	r := inFolder(t, filepath.Join(t.TempDir(), name))
	r.Worktree = &Worktree{Repository: origin.Repository, Base: origin.Base, Branch: BranchPrefix + name}
	return r
}

func inWorktree(t testing.TB, repo string) rig {
	r := planned(t, repo, "s")
	require.NoError(t, r.Create(t.Context(), nil))
	return r
}

func (r rig) sh(script string) string {
	r.t.Helper()
	return sh(r.t, r.Folder, script)
}

func (r rig) checkpoint() Checkpoint {
	r.t.Helper()
	id, err := r.Checkpoint(r.t.Context())
	require.NoError(r.t, err)
	return id
}

func (r rig) turn(script string) Turn {
	r.t.Helper()
	before := r.checkpoint()
	r.sh(script)
	return Turn{before, r.checkpoint()}
}

func (r rig) plan(turns ...Turn) Plan {
	r.t.Helper()
	plan, err := r.Plan(r.t.Context(), turns, r.checkpoint())
	require.NoError(r.t, err)
	return plan
}

func (r rig) rewind(turns ...Turn) Plan {
	r.t.Helper()
	plan := r.plan(turns...)
	left, err := r.Apply(r.t.Context(), plan.From, plan.To)
	require.NoError(r.t, err)
	require.Empty(r.t, left)
	return plan
}

func (r rig) changes(turn Turn) []Change {
	r.t.Helper()
	changes, err := r.Changes(r.t.Context(), turn.Before, turn.After)
	require.NoError(r.t, err)
	return changes
}

func (r rig) export(since Checkpoint, turn Turn) []byte {
	r.t.Helper()
	blob, err := r.Export(r.t.Context(), since, turn.Before, turn.After)
	require.NoError(r.t, err)
	return blob
}

func (r rig) rebuild(at Checkpoint, blobs ...[]byte) error {
	_, err := r.Rebuild(r.t.Context(), each(blobs), at, nil)
	return err
}

func each(blobs [][]byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, blob := range blobs {
			if !yield(blob, nil) {
				return
			}
		}
	}
}

// files reads a folder without git: each file as "MODE CONTENT", and each link as "-> TARGET".
func (r rig) files() map[string]string { return filesIn(r.t, r.Folder) }

func filesIn(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch name := strings.TrimPrefix(path, dir+"/"); {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			files[name] = "-> " + target
		case entry.Type().IsRegular() && entry.Name() != ".git":
			info, _ := entry.Info()
			data, _ := os.ReadFile(path)
			files[name] = fmt.Sprintf("%o %s", info.Mode().Perm(), data)
		}
		return nil
	}))
	return files
}

func bytesIn(t testing.TB, dir string) (total int64) {
	require.NoError(t, filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return err
	}))
	return total
}

// fuse is a context that ends when it has been looked at so many times, to cut a call short at any step.
type fuse struct {
	context.Context
	cancel context.CancelFunc
	looks  chan struct{}
}

func cutAfter(t testing.TB, looks int) context.Context {
	f := fuse{looks: make(chan struct{}, looks)}
	f.Context, f.cancel = context.WithCancel(t.Context())
	t.Cleanup(f.cancel)
	return f
}

func (f fuse) look() {
	select {
	case f.looks <- struct{}{}:
	default:
		f.cancel()
	}
}

func (f fuse) Err() error            { f.look(); return f.Context.Err() }
func (f fuse) Done() <-chan struct{} { f.look(); return f.Context.Done() }
