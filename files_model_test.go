package agentruntime_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

var modelPaths = []string{"a.txt", "b.txt", "c.txt", "d/e.txt"}

// modelSession is a session, and what its files and its turns should be.
type modelSession struct {
	*testkit.Session
	files tree
	turns []modelTurn
}

type modelTurn struct {
	run           uint64
	before, after tree
}

// filesModel plays random steps on a runtime and on the model.
type filesModel struct {
	*project
	random   *rand.Rand
	sessions []*modelSession
	writes   int
}

func TestFilesAgreeWithAModelThroughEditsRewindsForksAndCrashes(t *testing.T) {
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &filesModel{project: newProject(t), random: rand.New(rand.NewPCG(seed, 0))}
			m.sessions = []*modelSession{{Session: m.session(inWorktree), files: m.read(m.repo)}}
			steps := []func(*modelSession){m.agentTurn, m.agentTurn, m.agentTurn, m.userEdit, m.userEdit, m.undo, m.undo, m.undo, m.branchOff, m.crashInTurn, m.move}
			for i := range 25 {
				step, s := m.random.IntN(len(steps)), m.sessions[m.random.IntN(len(m.sessions))]
				steps[step](s)
				for _, s := range m.sessions {
					require.Equal(t, s.files, m.files(s.Session), "after step %d, of kind %d", i, step)
				}
			}
			require.Empty(t, m.sh(m.repo, "git status --porcelain"))
		})
	}
}

// edit changes the model, and returns the script that does the same. No two writes are alike.
func (m *filesModel) edit(s *modelSession) (script string) {
	s.files = maps.Clone(s.files)
	for range 1 + m.random.IntN(2) {
		path := modelPaths[m.random.IntN(len(modelPaths))]
		if m.random.IntN(4) == 0 {
			delete(s.files, path)
			script += "rm -f " + path + "\n"
			continue
		}
		m.writes++
		s.files[path] = fmt.Sprint("write-", m.writes)
		script += fmt.Sprintf("mkdir -p d; echo %s > %s\n", s.files[path], path)
	}
	return script
}

func (m *filesModel) userEdit(s *modelSession) { m.sh(s.Info().GetCwd(), m.edit(s)) }

func (m *filesModel) agentTurn(s *modelSession) {
	before := s.files
	script := m.edit(s)
	if m.random.IntN(3) == 0 {
		script += "git add -A; git commit -q --allow-empty -m work"
	}
	s.turns = append(s.turns, modelTurn{m.turn(s.Session, "edit", script), before, s.files})
}

func (m *filesModel) crashInTurn(s *modelSession) {
	before := s.files
	turn := m.Agent.Hold(testkit.Prompt, testkit.CallTool("edit", "Edit"), runs(m.edit(s)), testkit.Pause())
	run := s.Prompt("edit")
	turn.Reached()
	s.Expect(&messages.Event{Run: run.ID(), Payload: &messages.Event_ToolCall{ToolCall: &messages.ToolCall{}}})
	m.Crash()
	run.RequireInterrupted()
	m.diff(s.Session, run.ID())
	s.turns = append(s.turns, modelTurn{run.ID(), before, s.files})
}

// move loses the disk. A diff first stores the user's edits, and afterwards asks for the worktree.
func (m *filesModel) move(*modelSession) {
	for _, s := range m.sessions {
		m.diff(s.Session, 0)
	}
	m.loseDisk()
	for _, s := range m.sessions {
		m.diff(s.Session, 0)
	}
}

func (m *filesModel) branchOff(s *modelSession) {
	if len(s.turns) == 0 || len(m.sessions) == 3 {
		return
	}
	turns := slices.Clone(s.turns[:1+m.random.IntN(len(s.turns))])
	last := turns[len(turns)-1]
	fork := &modelSession{m.fork(s.Session, last.run), last.after, turns}
	copies := fork.Stored(&messages.UserMessage{})
	require.Len(m.t, copies, len(turns))
	for i, message := range copies {
		turns[i].run = message.GetRun()
	}
	m.sessions = append(m.sessions, fork)
}

func (m *filesModel) undo(s *modelSession) {
	if len(s.turns) == 0 {
		return
	}
	first := m.random.IntN(len(s.turns))
	want, edited := undone(s.files, s.turns[first:])
	options := agentruntime.RewindOptions{Run: s.turns[first].run, Force: edited}
	if edited {
		_, err := s.Rewind(m.Context(), agentruntime.RewindOptions{Run: options.Run})
		require.ErrorIs(m.t, err, agentruntime.ErrConflict)
		require.Equal(m.t, s.files, m.files(s.Session))
	}
	rewind := m.rewind(s.Session, options).GetRewind()
	if patch := m.diff(s.Session, rewind.GetSeq()); patch != "" {
		// All that the rewind overwrote can be had again.
		scratch, file := m.t.TempDir(), filepath.Join(m.t.TempDir(), "patch")
		require.NoError(m.t, os.WriteFile(file, []byte(patch), 0o600))
		m.sh(scratch, "cp -R "+s.Info().GetCwd()+"/. .; rm .git; git apply --reverse "+file)
		require.Equal(m.t, s.files, m.read(scratch))
	}
	s.files, s.turns = want, s.turns[:first]
}

// undone returns the files without the turns, and whether that overwrites an edit of the user's.
func undone(now tree, turns []modelTurn) (want tree, edited bool) {
	want = maps.Clone(now)
	for _, path := range modelPaths {
		changes := slices.DeleteFunc(slices.Clone(turns), func(turn modelTurn) bool { return turn.before[path] == turn.after[path] })
		if len(changes) == 0 || changes[0].before[path] == now[path] {
			continue
		}
		left := changes[0].before[path]
		if want[path] = left; left == "" {
			delete(want, path)
		}
		for _, turn := range changes {
			edited, left = edited || turn.before[path] != left, turn.after[path]
		}
		edited = edited || now[path] != left
	}
	return want, edited
}
