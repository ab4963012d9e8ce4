package mail

import "github.com/agentruntime/agentruntime/messages"

// Wake is what a session's actor is started with.
type Wake struct {
	Session string
	// New says that the session has no log yet, and that its first call creates it.
	New    bool
	Yield  bool
	Caller Caller
	// Failed is the verdict on the death of the session's last actor, if one died.
	Failed *messages.ExecutionFailed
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

// IsBusy asks the supervisor whether any session is at work.
type IsBusy struct {
	Private
	// Answer must have room for the answer.
	Answer chan<- bool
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

// Close tells an actor to end all work. It goes to the supervisor, which is done once no session
// is left; then to admission, which is done once no agent is; and then to the writer.
type Close struct {
	Private
	Done Signal
}

// Drain tells the supervisor and its sessions to hand over. Each session finishes its run or its
// command, keeps its queue, ends its agent and leaves; and none is woken again.
type Drain struct {
	Private
	// Done is raised once no session is left.
	Done Signal
}

// Signal tells someone who is not an actor that a thing has happened.
type Signal chan struct{}

// NewSignal returns a signal that has not been raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks, and may be called again.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
