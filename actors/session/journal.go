package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// checkpointAfter bounds what a wake folds, by the measure of [event.Size]: some 250 small events.
const checkpointAfter = 64 << 10

// journal is the session's end of its log.
type journal struct {
	// state is what is committed. It is replaced and never changed, so other actors can be given it.
	state *state.State
	epoch uint64
	// unsaved is the size of the events since the last checkpoint.
	unsaved int
	// pending is with the writer, and next is the state after it.
	pending *mail.Append
	next    *state.State
}

// begin numbers the events, and returns the request that stores them.
func (j *journal) begin(self *actor.PID, session string, events []*messages.Event, now time.Time) *mail.Append {
	stamp := timestamppb.New(now)
	for i, e := range events {
		e.Seq, e.Time = j.nextSeq()+uint64(i), cmp.Or(e.Time, stamp)
	}
	// Folding first keeps an event that cannot be folded out of the log.
	j.next = j.state.Completing(events)
	batch := store.Batch{Session: session, Epoch: j.epoch, Events: events, Unfinished: j.next.Unfinished()}
	if j.state.ChangedBy(events) {
		batch.Info = j.next.Entry()
	}
	size := event.Size(events)
	// A checkpoint repeats the open requests, so it waits until the log has grown by as much.
	if j.unsaved += size; j.unsaved >= checkpointAfter && j.unsaved >= j.next.RequestBytes() {
		// A checkpoint is only a short cut, so one that cannot be made is left out.
		batch.Checkpoint, _ = proto.Marshal(j.next)
		j.unsaved = 0
	}
	j.pending = &mail.Append{From: self, Batch: batch, Size: size}
	return j.pending
}

// end takes the pending events into the state, and returns them.
func (j *journal) end() *mail.Append {
	stored := j.pending
	j.state, j.pending, j.next = j.next, nil, nil
	return stored
}

// drop gives up the pending events, which the store has refused, and returns the name that they would have given.
func (j *journal) drop() string {
	name := j.next.GetCreated().GetName()
	j.pending, j.next = nil, nil
	return name
}

// nextSeq is the number that the first event of the next commit gets.
func (j *journal) nextSeq() uint64 { return j.state.GetSeq() + 1 }

func (j *journal) name() string { return j.state.GetCreated().GetName() }

// inRun returns events that belong to the run in progress, if there is one.
func (j *journal) inRun(payloads ...proto.Message) []*messages.Event {
	return event.In(j.state.GetRun().GetId(), j.state.GetRun().GetAttempt(), event.List(payloads...))
}

func (j *journal) progress(status messages.ExecutionStatus) []*messages.Event {
	if j.state.GetExecution().GetStatus() == status {
		return nil
	}
	return j.inRun(&messages.ExecutionProgressed{Status: status})
}

// endExecution returns the events that cancel the open requests, and end the execution if it is live.
func (j *journal) endExecution(ending proto.Message) []*messages.Event {
	if !j.state.Live() {
		return j.cancelRequests()
	}
	return append(j.cancelRequests(), j.inRun(ending)...)
}

func (j *journal) stopExecution(reason string) []*messages.Event {
	return j.endExecution(&messages.ExecutionStopped{Reason: reason})
}

func (j *journal) cancelRequests() []*messages.Event { return j.inRun(j.state.Cancellations()...) }

// endRun returns the events that end the run in progress, and close the requests that it shows for its children.
func (j *journal) endRun(ended *messages.RunEnded) []*messages.Event {
	closed := j.state.CancellationsOf(func(of *messages.ChildRequest) bool { return of != nil })
	return event.In(j.state.GetRun().GetId(), 0, event.List(append(closed, ended)...))
}

func (j *journal) failQueue(cause *messages.Failure) []*messages.Event {
	return endRuns(messages.RunStatus_RUN_STATUS_FAILED, cause, j.state.GetQueue()...)
}

// withoutRepeats leaves out the updates that tell nothing. Agents list their commands at every start.
func (j *journal) withoutRepeats(agent string, events []*messages.Event) []*messages.Event {
	known := j.state.GetAgents()[agent].GetCommandsSum()
	return slices.DeleteFunc(events, func(e *messages.Event) bool {
		if listed := e.GetAgentCommands(); listed != nil {
			before := known
			known = state.CommandsSum(listed)
			return known == before
		}
		// The agent is not stalled if it waits for the user.
		return e.GetRunStalled() != nil && j.state.Waiting()
	})
}
