package workspace

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var seeds = flag.Int("seeds", 3, "how many seeds the model test tries")

type tree = map[string]string

// model knows the folder only as whole copies, read without git.
type model struct {
	rig
	random *rand.Rand
	edits  int
	turns  []modelTurn
	blobs  [][]byte
	sent   Checkpoint
}

type modelTurn struct {
	Turn
	before, after tree
}

func TestRandomEditsRewindsAndRebuildsLoseNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			repo := repository(t, "")
			m := model{rig: inWorktree(t, repo), random: rand.New(rand.NewPCG(uint64(seed), 0))}
			for range 24 {
				switch n := m.random.IntN(12); {
				case n < 5 || len(m.turns) == 0:
					m.agentTurn()
				case n < 8:
					m.edit()
				case n < 11:
					m.undo()
				default:
					m.move(planned(t, clone(t, repo), "s"))
				}
			}
		})
	}
}

// edit picks among few paths, so that edits meet, and files and folders take each other's places.
func (m *model) edit() {
	paths := []string{"a.txt", "b.txt", "d", "d/x", "d/x/y", "d/z", "e/f", "top.log", "d/in.log", ".gitignore"}
	name := paths[m.random.IntN(len(paths))]
	path := filepath.Join(m.Folder, name)
	m.edits++
	content := fmt.Append(nil, "edit ", m.edits)
	if name == ".gitignore" {
		require.NoError(m.t, os.WriteFile(path, []byte([]string{"*.log\n", "", "*.log\ne/\n"}[m.random.IntN(3)]), 0o644))
		return
	}
	for parent := range parents(name) {
		if info, err := os.Lstat(filepath.Join(m.Folder, parent)); err == nil && !info.IsDir() {
			require.NoError(m.t, os.Remove(filepath.Join(m.Folder, parent)))
		}
	}
	require.NoError(m.t, os.RemoveAll(path))
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o755))
	switch n := m.random.IntN(6); {
	case n < 4:
		require.NoError(m.t, os.WriteFile(path, content, []os.FileMode{0o644, 0o644, 0o755, 0o600}[n]))
	case n == 4:
		require.NoError(m.t, os.Symlink(string(content), path))
	}
}

// kept is the folder without its ignored files.
func (m *model) kept() tree {
	files := m.files()
	list := files[".gitignore"]
	maps.DeleteFunc(files, func(path, _ string) bool {
		return strings.Contains(list, "*.log") && strings.HasSuffix(path, ".log") || strings.Contains(list, "e/") && strings.HasPrefix(path, "e/")
	})
	return files
}

func (m *model) send(turn Turn) {
	m.blobs, m.sent = append(m.blobs, m.export(m.sent, turn)), turn.After
}

func (m *model) agentTurn() {
	turn := modelTurn{Turn: Turn{Before: m.checkpoint()}, before: m.files()}
	for range m.random.IntN(4) {
		m.edit()
	}
	if m.random.IntN(3) == 0 {
		m.sh(`git commit -q --allow-empty -m agent`)
	}
	turn.After, turn.after = m.checkpoint(), m.files()
	m.turns = append(m.turns, turn)
	m.send(turn.Turn)
}

func (m *model) undo() {
	from := m.random.IntN(len(m.turns))
	now, kept := m.files(), m.kept()
	var turns []Turn
	first, last := tree{}, tree{}
	for _, turn := range m.turns[from:] {
		turns = append(turns, turn.Turn)
		for _, path := range pathsOf(turn.before, turn.after) {
			if turn.before[path] != turn.after[path] {
				if _, seen := first[path]; !seen {
					first[path] = turn.before[path]
				}
				last[path] = turn.after[path]
			}
		}
	}
	plan := m.plan(turns...)
	_, _ = m.Apply(cutAfter(m.t, m.random.IntN(50)), plan.From, plan.To)
	left, err := m.Apply(m.t.Context(), plan.From, plan.To)
	require.NoError(m.t, err)
	require.Empty(m.t, left)

	got := m.files()
	for _, path := range pathsOf(now, got, first) {
		_, touched := first[path]
		mayBeIgnored := strings.HasSuffix(path, ".log") || strings.HasPrefix(path, "e/")
		switch {
		case now[path] != kept[path]:
			require.Equal(m.t, now[path], got[path], "%s is ignored", path)
		case slices.Contains(plan.Edited, path):
		case now[path] != "" && (!touched || now[path] != last[path]):
			require.Equal(m.t, now[path], got[path], "%s is the user's, and was not named", path)
		case touched && !mayBeIgnored && !slices.Contains(plan.Left, path):
			require.Equal(m.t, first[path], got[path], "%s is not back", path)
		}
	}
	if m.random.IntN(2) == 0 {
		_, err := m.Apply(m.t.Context(), plan.To, plan.From)
		require.NoError(m.t, err)
		require.Equal(m.t, now, m.files(), "the safety checkpoint has it all")
	} else {
		m.turns = m.turns[:from]
	}
}

func (m *model) move(there rig) {
	now := m.checkpoint()
	m.send(Turn{now, now})
	_, _ = there.Rebuild(cutAfter(m.t, m.random.IntN(150)), each(m.blobs), now, nil)
	require.NoError(m.t, there.rebuild(now, m.blobs...))
	require.Equal(m.t, m.kept(), there.files())
	require.Equal(m.t, m.sh(`git rev-parse HEAD`), there.sh(`git rev-parse HEAD`))
	m.rig = there
}

func pathsOf(trees ...tree) []string {
	all := tree{}
	for _, t := range trees {
		maps.Copy(all, t)
	}
	return slices.Sorted(maps.Keys(all))
}
