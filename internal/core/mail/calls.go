package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/internal/conversation/adoption"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// Call is a request for a session. It goes through the supervisor, and so does its
// answer, so that a session that dies leaves no caller waiting.
type Call struct {
	Private
	Session string
	// Request is one of the API's requests, whose answer is its response, or one of the types below.
	Request any
	// Caller becomes the session's if the call is accepted.
	Caller Caller
	// Command is set if the request has a key.
	Command *messages.CommandDone
	// NewKey says that the request is a prompt whose key has never been sent before.
	NewKey bool
	// Yield applies if the call wakes the session: it then starts no run, and leaves as it does at a Drain.
	Yield bool
	// Answers must have room for the answer.
	Answers chan<- *Answer
	// From, if the caller is an actor, gets the answer as a message instead.
	From   *actor.PID
	System *actor.ActorSystem
}

// Answer ends a call.
type Answer struct {
	Private
	Call     *Call
	Response any
	Failure  *messages.Failure
}

// Reply hands the caller its answer. Only the supervisor does so, once.
func (c *Call) Reply(response any, failure *messages.Failure) {
	answer := &Answer{Call: c, Response: response, Failure: failure}
	if c.From != nil {
		c.System.Root.Send(c.From, answer)
	} else {
		c.Answers <- answer
	}
}

// Creates reports whether the call is for a session that has no log yet.
func (c *Call) Creates() bool {
	_, creates := c.Request.(*Create)
	return creates
}

// Create makes the session. Its answer is the session's info.
type Create struct {
	Created *messages.SessionCreated
	Skills  []*messages.Skill
	// Task, if set, makes it a child: this is its first message, and no agent starts before its run does.
	Task *messages.UserMessage
	// Adopted, if set, is the conversation that it goes on with.
	Adopted *adoption.Conversation
	// Source, if set, makes it a fork: of the events up to Through, those of runs up to Run.
	Source  string
	Run     uint64
	Through uint64
	// FilesThrough, if set, is the last event of the worktree's files to copy. Rewinds are left out.
	FilesThrough uint64
	Rewinds      []*messages.Rewind
	// NativeIDs are the source's.
	NativeIDs []string
}

// Inspect asks for a [View].
type Inspect struct{}

// View is what a session holds.
type View struct {
	State  *state.State
	Caller Caller
}

// Resume wakes a session that may have been left unfinished. Its answer is a Resume too.
type Resume struct{}

// Reload gives the session the skills that are on disk. Its answer is a [messages.SkillsDiff].
type Reload struct{ Skills []*messages.Skill }

// Target is an agent or a profile, as the configuration has it. As a request, it
// switches the session there, and its answer is the session's info.
type Target struct {
	Agent   string
	Profile string
	// Config is the profile's settings, and Explicit the caller's.
	Config      *messages.Settings
	Explicit    *messages.Settings
	Permissions messages.PermissionPolicy
	Rules       *messages.PermissionRules
	Fallbacks   []string
	MCPServers  []string
	// Workspace is what the profile asks of a new session, and Setup the command that prepares its worktree.
	Workspace *messages.WorkspaceOptions
	Setup     string
	// Instructions, CarryOn and Delegates are the profile's.
	Instructions string
	CarryOn      bool
	Delegates    []string
}

// Unconfined says why a session may not move to the target, or returns nil. A sandbox is made only with its session.
func (t *Target) Unconfined(session *state.State) *messages.Failure {
	if t.Workspace.GetSandbox() && !session.GetCreated().GetWorkspace().GetSandbox() {
		return fault.New(fault.Invalid, "the profile %q needs a sandbox, and this session has none; start a new session on it", t.Profile)
	}
	return nil
}
