package agentruntime_test

import (
	"bytes"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/conversation/archive"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/testkit"
)

func TestForkHasItsOwnWorktreeWithTheFilesOfItsRun(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	run := p.turn(s, "one", "echo first > a.txt; git commit -qam edit; echo loose > new.txt")
	p.turn(s, "two", "echo second > a.txt")

	fork := p.fork(s, run)
	require.NotEqual(t, branchOf(s), branchOf(fork))
	p.turn(fork, "three", "echo third >> a.txt")
	require.Equal(t, tree{"a.txt": "first\nthird", "b.txt": "two", "new.txt": "loose"}, p.files(fork))
	require.Equal(t, "edit\nfirst", p.sh(p.repo, "git log --format=%s "+branchOf(fork)))
	require.Equal(t, "second", p.files(s)["a.txt"])

	p.delete(s)
	p.rewind(fork, agentruntime.RewindOptions{Run: fork.Stored(&messages.UserMessage{})[0].GetRun()})
	require.Equal(t, tree{"a.txt": "one", "b.txt": "two"}, p.files(fork))
}

func TestLostDiskIsRebuiltAndTheAgentIsToldOnce(t *testing.T) {
	p := newProject(t, withSetup("echo ready > setup.log"))
	s := p.NewSession(p.devOptions())
	run := p.turn(s, "edit", "echo first > a.txt; git commit -qam edit; echo loose > new.txt; echo x > build.log")
	p.loseDisk()

	require.Contains(t, p.told(s), "were not carried over.]")
	require.Equal(t, tree{"a.txt": "first", "b.txt": "two", "new.txt": "loose", "setup.log": "ready"}, p.files(s))
	require.NotContains(t, p.told(s), "made again")
	require.Contains(t, p.diff(s, run), "+loose")
}

func TestAgentIsToldOfATurnThatWasLostWithTheDisk(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo first > a.txt")
	turn := p.Agent.Hold(testkit.Prompt, testkit.CallTool("edit", "Edit"), runs(`echo lost > a.txt; rm -rf `+p.workspaces), testkit.Pause())
	run := s.Prompt("edit")
	turn.Reached()
	s.Expect(&messages.ToolCall{})
	p.Crash()
	run.RequireInterrupted()

	require.Contains(t, p.told(s), "last turn were lost")
	require.Equal(t, "first", p.files(s)["a.txt"])
}

func TestRepositoryThatWasAwayForAWhileCostsNoEdit(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.sh(s.Info().GetCwd(), "echo mine > b.txt")
	p.sh(p.repo, "mv .git away")
	require.ErrorContains(t, s.Prompt("go on").RequireFailed(messages.FailureCode_FAILURE_CODE_WORKSPACE).Cause(), "put it back")

	p.sh(p.repo, "mv away .git")
	require.NotContains(t, p.told(s), "made again")
	require.Equal(t, "mine", p.files(s)["b.txt"])
}

func TestDeleteWithoutTheWorktreeStillCommitsItsFiles(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo loose > new.txt")
	p.loseDisk()
	require.Equal(t, "loose", p.sh(p.repo, "git show "+p.delete(s).GetBranch()+":new.txt"))
}

func TestWorktreeThatWasLeftBehindIsBroughtUpToDateAndItsEditsAreSaved(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo first > a.txt")
	p.sh(s.Info().GetCwd(), "echo mine > b.txt")
	// Two machines have the same paths, and each its own repository and disk.
	machine := t.TempDir()
	both := p.repo + " " + p.workspaces
	p.Reopen()
	p.sh(machine, "cp -a "+both+" .; rm -rf "+p.workspaces)
	p.turn(s, "edit", "echo second > a.txt")
	p.Reopen()
	p.sh(machine, "rm -rf "+both+"; mv * "+filepath.Dir(p.repo))

	p.turn(s, "look", "true")
	require.Equal(t, tree{"a.txt": "second", "b.txt": "two"}, p.files(s))
	require.Contains(t, p.sh(p.workspaces, "cat worktrees/*.patch"), "+mine")
}

func TestImportRebuildsTheWorktreeInAnotherClone(t *testing.T) {
	p := newProject(t)
	s, clone := p.session(inWorktree), t.TempDir()
	p.sh(clone, "git clone -q "+p.repo+" .")
	p.turn(s, "#kept", "echo first > a.txt; git commit -qam edit; echo loose > new.txt")
	p.turn(s, "#undone", "echo undone > a.txt")
	p.rewind(s, agentruntime.RewindOptions{})

	file := exported(t, s.Session)
	session, err := p.Runtime.Import(p.Context(), bytes.NewReader(file), agentruntime.ImportOptions{Name: "copy", Cwd: clone})
	require.NoError(t, err)
	copied := p.Probe(session)
	require.NotContains(t, p.told(copied), "#undone")
	require.Equal(t, p.files(s), p.files(copied))
	require.NotEqual(t, s.Info().GetCwd(), copied.Info().GetCwd())
	require.Equal(t, "edit\nfirst", p.sh(clone, "git log --format=%s "+branchOf(copied)))

	p.sh(clone, "mkdir other; cd other; git init -q; git commit -q --allow-empty -m unrelated")
	_, err = p.Runtime.Import(p.Context(), bytes.NewReader(file), agentruntime.ImportOptions{Name: "no base", Cwd: filepath.Join(clone, "other")})
	require.ErrorContains(t, err, "names no commit")
}

// forged exports a session with each event edited.
func forged(t *testing.T, s *testkit.Session, edit func(*messages.Event)) []byte {
	t.Helper()
	log, err := archive.Read(bytes.NewReader(exported(t, s.Session)), archive.MaxBytes)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, archive.Write(&file, func(yield func(*messages.Event, error) bool) {
		for _, e := range log {
			if edit(e); !yield(e, nil) {
				return
			}
		}
	}))
	return file.Bytes()
}

func TestImportTrustsNoPathBranchOrPositionOfItsFile(t *testing.T) {
	p := newProject(t)
	s, elsewhere := p.session(inWorktree), t.TempDir()
	p.turn(s, "#kept", "echo first > a.txt")
	p.turn(s, "#undone", "true")
	p.rewind(s, agentruntime.RewindOptions{})

	copied := imported(t, p.Kit, forged(t, s, func(e *messages.Event) {
		if w := e.GetSessionCreated().GetWorkspace().GetWorktree(); w != nil {
			w.Origin, w.Repository, w.Within, w.Branch = elsewhere, elsewhere, "../..", "main"
		} else if ready := e.GetWorkspaceReady(); ready != nil {
			ready.Cwd = elsewhere
		} else if rewound := e.GetRewound(); rewound != nil {
			rewound.Position, rewound.Rewind.FirstSeq, rewound.Agent = []byte("nonsense"), 1, "other"
		}
	}), "copy")
	require.True(t, copied.Info().GetWorkspace().GetWorktree().GetImported())
	require.Contains(t, p.told(copied), "#kept")
	require.Equal(t, filepath.Join(p.workspaces, "worktrees", copied.ID()), copied.Info().GetCwd())
	require.Equal(t, "agentruntime/copy-"+copied.ID()[:8], branchOf(copied))
	require.Empty(t, p.read(elsewhere))

	_, err := p.Runtime.Import(p.Context(), bytes.NewReader(forged(t, s, func(e *messages.Event) {
		if rewound := e.GetRewound(); rewound != nil {
			rewound.Rewind.Run = 1
		}
	})), agentruntime.ImportOptions{Name: "impossible"})
	require.ErrorContains(t, err, "damaged")
}

func TestImportWithDamagedChangesFailsLoudlyAndCanBeDeleted(t *testing.T) {
	p := newProject(t)
	s := p.session(inWorktree)
	p.turn(s, "edit", "echo first > a.txt")
	copied := imported(t, p.Kit, forged(t, s, func(e *messages.Event) {
		if stored := e.GetFilesStored(); stored != nil {
			stored.Data = []byte("nonsense")
		}
	}), "copy")
	require.ErrorContains(t, copied.Prompt("go on").RequireFailed(messages.FailureCode_FAILURE_CODE_WORKSPACE).Cause(), "damaged")
	p.delete(copied)
	require.NoDirExists(t, filepath.Join(p.workspaces, "worktrees", copied.ID()))
	require.Empty(t, p.sh(p.repo, "git branch --list 'agentruntime/copy-*'"))
}

func TestImportOfASandboxedSessionStaysSandboxed(t *testing.T) {
	p := newProject(t)
	file := forged(t, p.session(withCheckpoints), func(e *messages.Event) {
		if created := e.GetSessionCreated(); created != nil {
			created.Workspace.Sandbox = true
		}
	})
	require.True(t, imported(t, p.Kit, file, "copy").Info().GetWorkspace().GetSandbox())
}

func TestAMendAfterASetupThatFailedOnARebuildIsKept(t *testing.T) {
	p := newProject(t, withSetup("! grep broken a.txt"))
	s := p.NewSession(p.devOptions())
	p.turn(s, "edit", "echo broken > a.txt")
	p.loseDisk()
	s.Prompt("go on").RequireFailed(fault.Workspace)

	p.sh(s.Info().GetCwd(), "echo mended > a.txt")

	s.Prompt("go on").RequireCompleted()
	require.Equal(t, "mended", p.files(s)["a.txt"])
}
