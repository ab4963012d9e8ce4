package agentruntime_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestRewindTakesBackFilesBranchConversationAndSettings(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "#kept", "echo kept > a.txt; git commit -qam kept")
	run := p.turn(s, "#undone", "echo undone > a.txt; echo x > new.txt; chmod 600 b.txt; git add .; git commit -qm undone")
	require.NoError(t, s.Set(p.Context(), agentruntime.Change{Model: "large", Permissions: agentruntime.PolicyDeny}))
	p.turn(s, "#later", "rm b.txt")
	p.sh(p.repo, "git reflog expire --expire=now --all; git gc -q --prune=now")

	require.Equal(t, []string{"a.txt", "b.txt", "new.txt"}, p.rewind(s, agentruntime.RewindOptions{Run: run}).GetPaths())
	require.Equal(t, tree{"a.txt": "kept", "b.txt": "two"}, p.files(s))
	require.Equal(t, "kept\nfirst", p.sh(s.Info().GetCwd(), "git status --porcelain; git log --format=%s "+branchOf(s)))
	require.Equal(t, agentruntime.PolicyDeny, s.Info().GetPermissions())
	reply := s.Prompt("what do you know?").RequireCompleted()
	require.Contains(t, reply, defaults)
	require.Contains(t, reply, "kept")
	require.NotRegexp(t, "undone|later", reply)
}

func TestRewindChangesOnlyWhatTheTurnsChanged(t *testing.T) {
	p := newProject(t)
	p.sh(p.repo, "echo mine > mine.log")
	s := p.session(withCheckpoints)
	run := p.turn(s, "edit", "echo agent > a.txt; echo '*.tmp' > .gitignore; echo built > out.tmp")
	p.sh(p.repo, "echo mine > b.txt")
	p.turn(s, "edit", "echo again > a.txt")

	p.rewind(s, agentruntime.RewindOptions{Run: run})
	require.Equal(t, tree{"a.txt": "one", "b.txt": "mine", "mine.log": "mine", "out.tmp": "built"}, p.files(s))
}

func TestRewindRefusesALaterEditUnlessForcedAndThenKeepsIt(t *testing.T) {
	p := newProject(t)
	s := p.session(withCheckpoints)
	p.turn(s, "#apple", "echo agent > a.txt; echo agent > b.txt")
	p.sh(p.repo, "echo mine > a.txt")

	_, err := s.Rewind(p.Context(), agentruntime.RewindOptions{})
	require.ErrorIs(t, err, agentruntime.ErrConflict)
	require.ErrorContains(t, err, "a.txt")
	s.RequireNo(&messages.Rewound{})
	require.Equal(t, tree{"a.txt": "mine", "b.txt": "agent"}, p.files(s))

	rewind := p.rewind(s, agentruntime.RewindOptions{Force: true}).GetRewind()
	require.Equal(t, tree{"a.txt": "one", "b.txt": "two"}, p.files(s))
	patch := filepath.Join(t.TempDir(), "patch")
	require.NoError(t, os.WriteFile(patch, []byte(p.diff(s, rewind.GetSeq())), 0o600))
	p.sh(p.repo, "git apply --reverse "+patch)
	require.Equal(t, tree{"a.txt": "mine", "b.txt": "agent"}, p.files(s))
}

func TestRewindOfTheConversationAloneWorksOnAnySession(t *testing.T) {
	p := newProject(t)
	s := p.session(agentruntime.Workspace{})
	p.turn(s, "#undone", "echo agent > a.txt")
	_, err := s.Rewind(p.Context(), agentruntime.RewindOptions{})
	require.ErrorContains(t, err, "takes no checkpoints")

	p.rewind(s, agentruntime.RewindOptions{KeepFiles: true})
	require.NotContains(t, p.told(s), "#undone")
	require.Equal(t, "agent", p.files(s)["a.txt"])
}

func TestTurnThatWasCutShortCanBeRewound(t *testing.T) {
	for name, cut := range map[string]func(*project, *testkit.Session){
		"by a stop":  func(_ *project, s *testkit.Session) { s.Stop() },
		"by a crash": func(p *project, _ *testkit.Session) { p.Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			s := p.session(inWorktree)
			turn := p.Agent.Hold(testkit.Prompt, testkit.CallTool("edit", "Edit"), runs("echo half > a.txt"), testkit.Pause())
			run := s.Prompt("edit")
			turn.Reached()
			s.Expect(&messages.ToolCall{})
			cut(p, s)
			run.RequireInterrupted()

			require.Contains(t, p.diff(s, run.ID()), "+half")
			p.rewind(s, agentruntime.RewindOptions{})
			require.Equal(t, "one", p.files(s)["a.txt"])
		})
	}
}

func TestRewindIsAllOrNothingAcrossACrash(t *testing.T) {
	for _, test := range []struct {
		name         string
		stored, lost bool
	}{{"before its event", false, false}, {"after its event", true, false}, {"that loses the disk", true, true}} {
		t.Run(test.name, func(t *testing.T) {
			p := newProject(t)
			s := p.session(inWorktree)
			p.turn(s, "#apple", "echo agent > a.txt")
			s.Mark()
			held := p.Store.Hold(&messages.Rewound{})
			old := s.Session
			rewound := p.Go(func(ctx context.Context) error { _, err := old.Rewind(ctx, agentruntime.RewindOptions{}); return err })
			held.Reached()
			if test.stored {
				// The files cannot go back while the test holds this.
				lock := p.lock(s)
				held.Release()
				s.Expect(&messages.Rewound{})
				p.Crash()
				if test.lost {
					require.NoError(t, os.Rename(p.workspaces, filepath.Join(t.TempDir(), "lost")))
				}
				require.NoError(t, lock.Close())
			} else {
				p.Crash()
			}
			require.Error(t, rewound())

			if reply := s.Prompt("what do you know?").RequireCompleted(); test.stored {
				require.NotContains(t, reply, "apple")
				require.Equal(t, "one", p.files(s)["a.txt"])
			} else {
				require.Contains(t, reply, "apple")
				require.Equal(t, "agent", p.files(s)["a.txt"])
			}
		})
	}
}

func TestAnEditAfterAShutdownInATurnIsTheUsers(t *testing.T) {
	p := newProject(t)
	s := p.session(withCheckpoints)
	turn := p.Agent.Hold(testkit.Prompt, runs("echo agent > a.txt"), testkit.Pause())
	s.Prompt("edit")
	turn.Reached()

	p.Reopen()
	p.sh(p.repo, "echo mine > b.txt")
	p.rewind(s, agentruntime.RewindOptions{})

	require.Equal(t, tree{"a.txt": "one", "b.txt": "mine"}, p.files(s))
}
