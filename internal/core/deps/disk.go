package deps

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// ErrNoCheckpoint is in the error of an Apply whose checkpoints this machine lacks.
var ErrNoCheckpoint = errors.New("the checkpoint is not on this machine")

// Disk keeps the files of sessions. Its methods block, end soon after their context does,
// and may be repeated after a crash. Checkpoints are named by their ids. A session makes one call
// at a time, but one that was cancelled when its actor was stopped may still be ending: the next waits for it.
type Disk interface {
	// Locate checks that the machine can give a new session what it asks for, and returns how its files will be kept.
	Locate(ctx context.Context, created *messages.SessionCreated, wanted *messages.WorkspaceOptions) (*messages.Workspace, error)
	// Prepare makes the worktree, if there is to be one, and runs its set-up. If this machine lacks the newest
	// stored state it rebuilds that from the log. It returns nil if the state knows of the folder as it is.
	Prepare(ctx context.Context, now *state.State, caller mail.Caller, progress func(text string)) (*messages.WorkspaceReady, error)
	Checkpoint(ctx context.Context, now *state.State) (string, error)
	// Export returns what a rebuild needs of these checkpoints, beyond what is stored. It is nil without a worktree.
	Export(ctx context.Context, now *state.State, checkpoints ...string) ([]byte, error)
	Changes(ctx context.Context, now *state.State, from, to string) (*messages.FileChanges, error)
	Patch(ctx context.Context, now *state.State, from, to string, stat bool) ([]byte, error)
	// Plan finds the way from a checkpoint of the folder as it is, back to before the turns.
	Plan(ctx context.Context, now *state.State, turns []mail.Turn, from string) (*mail.Plan, error)
	// Apply carries a plan out, and returns the paths that it had to leave alone.
	Apply(ctx context.Context, now *state.State, from, to string) (left []string, err error)
	// Free commits what is left in a worktree and removes it, and frees the checkpoints. If the commit fails, nothing is removed.
	Free(ctx context.Context, now *state.State) (*messages.DeleteSessionResponse, error)
}
