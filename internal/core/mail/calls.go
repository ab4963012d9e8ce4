package mail

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/agentruntime/agentruntime/messages"
)

// Call is a request for a session. It goes through the supervisor, and so does its
// answer, so that a session that dies leaves no caller waiting.
type Call struct {
	Private
	Session string
	// Request is one of the API's requests, or one of the types below.
	Request any
	// Yield applies if the call wakes the session: it then starts no run, and leaves as it does at a Drain.
	Yield bool
	// Reply is called once, by the supervisor, and must not block.
	Reply func(response any, failure *messages.Failure)
}

// Create makes the session. Its answer is the session's info.
type Create struct {
	Created *messages.SessionCreated
	Skills  []*messages.Skill
	// Source, if set, makes it a fork: of the events up to Through, those of runs up to Run.
	Source  string
	Run     uint64
	Through uint64
	// NativeIDs are the source's.
	NativeIDs []string
}

// Inspect asks for the session's state.
type Inspect struct{}

// Resume wakes a session that may have been left unfinished. Its answer is nil.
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
	Fallbacks   []string
	MCPServers  []string
}

// Answer ends a call.
type Answer struct {
	Private
	Call     *Call
	Response any
	Failure  *messages.Failure
}

// Woke says that a session has folded its log and put it in order.
type Woke struct {
	Private
	Session string
}

// Activity says whether a session has a run, a queue or a command in progress.
type Activity struct {
	Private
	Session string
	Busy    bool
}

// Leave asks the supervisor to stop a session's actor, unless a call is on its way there.
type Leave struct {
	Private
	Session string
	// Final says that it handles no such call, and is to be stopped all the same.
	Final bool
}

// Broken says that a session's actor cannot go on.
type Broken struct {
	Private
	Session string
	Cause   *messages.Failure
	// Final says that there is nothing to rebuild: the session is gone, or is another owner's.
	Final bool
}

// Evict asks a session to park its agent, to make room for another.
type Evict struct{ Private }

// EvictDeclined says that the session is at work after all.
type EvictDeclined struct {
	Private
	Session string
}

// Close tells the supervisor and its sessions, and then the writer, to end all work.
type Close struct {
	Private
	// Done is called by the supervisor once no session or agent is left, and by the writer at once.
	Done func()
}

// Drain tells the supervisor and its sessions to hand over. Each session finishes its run or its
// command, keeps its queue, ends its agent and leaves; and none is woken again.
type Drain struct {
	Private
	// Done is called by the supervisor once no session is left.
	Done func()
}

// IsBusy asks the supervisor whether any session is at work.
type IsBusy struct {
	Private
	Reply func(bool)
}

// Admit asks the supervisor for room for an agent. It answers Admitted, perhaps after Waiting.
type Admit struct {
	Private
	Session  string
	Provider *actor.PID
}

// Admitted lets a provider start its agent.
type Admitted struct{ Private }

// Waiting says that there is no room yet.
type Waiting struct{ Private }

// Settled says that an agent no longer counts as starting.
type Settled struct {
	Private
	Session  string
	Provider *actor.PID
}

// Released says that a provider's agent is gone, or that it no longer wants one.
type Released struct {
	Private
	Session  string
	Provider *actor.PID
}

// Wake is what a session's actor is started with.
type Wake struct {
	Session string
	// New says that the session has no log yet, and that its first call creates it.
	New   bool
	Yield bool
	// Cause is why the last actor of this session died, if one did.
	Cause *messages.Failure
}
