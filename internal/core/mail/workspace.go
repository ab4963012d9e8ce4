package mail

import (
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Checkpoint asks the session for a checkpoint before a run's first prompt, or after its last turn.
type Checkpoint struct {
	Private
	After bool
}

// Checkpointed answers Checkpoint once that is stored. With a failure, the folder is not fit to work in.
type Checkpointed struct {
	Private
	Files   *messages.FileChanges
	Failure *messages.Failure
}

// Sync asks the workspace to make the folder what the log says, and to take a checkpoint.
// With Undo, it also plans the way back to before those turns.
type Sync struct {
	Private
	State  *state.State
	Caller Caller
	Undo   []Turn
}

// Turn is the checkpoints round one run. After is empty if none has been taken since.
type Turn struct{ Before, After string }

// Plan is the way to a checkpoint. Edited are those of its paths that someone else has changed.
type Plan struct {
	To                  string
	Paths, Edited, Left []string
}

// Synced answers Sync. With a failure, only Ready may be set too.
type Synced struct {
	Private
	Failure *messages.Failure
	Ready   *messages.WorkspaceReady
	Taken   *messages.CheckpointTaken
	Stored  *messages.FilesStored
	// Unstored says why changes that should follow the session cannot.
	Unstored string
	Plan     *Plan
	// Left are the paths that the end of a rewind left alone.
	Left []string
	// RewindLost says that a rewind could not be ended, since this machine has no way to get its checkpoints.
	RewindLost bool
}

// Progress is a step of a long Sync.
type Progress struct {
	Private
	Text string
}

// Free asks the workspace to end any Sync, and to let go of the session's files.
type Free struct {
	Private
	State *state.State
}

// Freed answers Free.
type Freed struct {
	Private
	Response *messages.DeleteSessionResponse
	Failure  *messages.Failure
}

// TakeCheckpoint asks for one of the folder as it is now. Its answer is a [messages.CheckpointTaken].
type TakeCheckpoint struct{}

// HalfRewound begins the message of any failure that comes after a rewind is stored.
const HalfRewound = "the conversation is rewound, but not all of the files may be back"

// Rewind takes the session back. Its answer is a [messages.RewindResponse].
type Rewind struct {
	Rewound *messages.Rewound
	// Turns are those whose files go back too.
	Turns []Turn
	Force bool
	// LastRun is the session's, when all this was read from its log.
	LastRun uint64
}
