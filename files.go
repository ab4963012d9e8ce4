package agentruntime

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

// Workspace asks for a session's files to be kept. It needs the programs git, and for Sandbox bwrap.
type Workspace struct {
	// Worktree gives the session a git worktree and a branch of its own, with checkpoints.
	Worktree bool
	// Base is the commit that the worktree starts from. By default it is HEAD.
	Base string
	// Checkpoints records the working folder before and after each run, for Diff and Rewind.
	Checkpoints bool
	// Sandbox confines the agent and its children to the working folder. It does not limit the network.
	Sandbox bool

	_ [0]func() // Not comparable, so that it may gain any field.
}

func (w Workspace) options() *messages.WorkspaceOptions {
	return &messages.WorkspaceOptions{Worktree: w.Worktree, Base: w.Base, Checkpoints: w.Checkpoints, Sandbox: w.Sandbox}
}

// Diff returns a patch, as git apply takes it, of what a run changed. With run zero,
// that is all that has changed since the session began.
func (s *Session) Diff(ctx context.Context, run uint64) ([]byte, error) {
	response, err := ask[*messages.DiffResponse](ctx, s.rt, &messages.DiffRequest{Session: s.id, Run: run})
	return response.GetPatch(), err
}

// RewindOptions says how far back to go. The zero value takes back the last run.
type RewindOptions struct {
	// Run is the first run to take back.
	Run uint64
	// Force overwrites files that someone has edited since. Without it, the rewind fails with [ErrConflict].
	Force bool
	// KeepFiles takes back only the conversation and the settings. It works on any session.
	KeepFiles bool

	_ [0]func() // Not comparable, so that it may gain any field.
}

// Rewind takes an idle session back to just before a run: its files, its conversation and its
// settings, all or nothing. The policy and the rules stay. No agent sees the rewound turns again.
func (s *Session) Rewind(ctx context.Context, options RewindOptions) (*messages.RewindResponse, error) {
	return ask[*messages.RewindResponse](ctx, s.rt, &messages.RewindRequest{Session: s.id, Run: options.Run, Force: options.Force, KeepFiles: options.KeepFiles})
}

// Sandbox lists absolute paths for every sandboxed session. Where two overlap, the longer one wins.
type Sandbox struct {
	// Read can be read even within the user's home, and Write can be changed. Each must exist.
	Read, Write []string
	// Hide cannot be seen, like Dir and WorkspaceDir: a host's socket or secrets, say. A reload can only add to it.
	Hide []string
}
