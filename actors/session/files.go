package session

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/actors/workspace"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// files lines up all that needs the workspace actor. One errand is under way at a time, and
// its events are committed before the next begins, so each starts from what the last has stored.
type files struct {
	pid     *actor.PID
	errands []errand
	// underWay says that the workspace has the first errand.
	underWay bool
	// midTurn says that it began while a run's agent may have been writing.
	midTurn bool
	// ready says that this actor has found the folder in order, and failed that its last try did not.
	ready, failed bool
}

// errand is one reason to put the folder in order and take a checkpoint.
type errand struct {
	purpose purpose
	call    *mail.Call
}

type purpose int

const (
	// catchingUp closes a turn that was stopped or cut short, or ends a rewind. Nobody waits for it.
	catchingUp purpose = iota
	beforeRun
	afterRun
	forLaunch
	forFork
	forDiff
	planningRewind
	endingRewind
)

func (f *files) add(purpose purpose, call *mail.Call) effects {
	f.errands = append(f.errands, errand{purpose, call})
	return nil
}

// drop gives up errands. One that is under way is cancelled, unless its checkpoint is still of use.
func (f *files) drop(purposes ...purpose) (then effects) {
	if f.underWay && slices.Contains(purposes, f.errands[0].purpose) {
		if f.errands[0].purpose != afterRun {
			then = effects{send{f.pid, &mail.Cancel{}}}
		}
		f.errands[0].purpose = catchingUp
	}
	f.errands = slices.DeleteFunc(f.errands, func(e errand) bool { return slices.Contains(purposes, e.purpose) })
	return then
}

// next returns the message that begins an errand, or nil. With none waiting, an idle session catches up.
func (f *files) next(now *state.State, caller mail.Caller, idle bool) *mail.Sync {
	// An import runs nothing, so its worktree and its setup command wait until they are needed.
	behind := (now.GetFiles().GetOpenRun() != 0 || now.Rewinding()) && !now.Unbuilt()
	if len(f.errands) == 0 && idle && behind && !f.failed {
		f.add(catchingUp, nil)
	}
	if f.underWay || len(f.errands) == 0 {
		return nil
	}
	f.underWay = true
	request, first := &mail.Sync{State: now, Caller: caller}, f.errands[0]
	f.midTurn = first.purpose != afterRun && now.GetRun() != nil && now.GetRun().GetId() == now.GetFiles().GetOpenRun()
	if first.call != nil {
		request.Caller = caller.With(first.call.Caller)
	}
	if first.purpose == planningRewind {
		request.Undo = first.call.Request.(*mail.Rewind).Turns
	}
	return request
}

// finish ends the errand that was under way, and returns it with the events that store its result.
func (f *files) finish(log *journal, result *mail.Synced) (done errand, events []*messages.Event) {
	done, f.errands, f.underWay = f.errands[0], slices.Delete(slices.Clone(f.errands), 0, 1), false
	f.ready, f.failed = result.Failure == nil, result.Failure != nil
	if result.Ready != nil {
		events = event.List(result.Ready)
	}
	if result.Failure != nil {
		return done, events
	}
	taken := proto.CloneOf(result.Taken)
	switch {
	case done.purpose == beforeRun:
		taken.BeforeRun = log.state.GetRun().GetId()
	case done.purpose == afterRun:
		taken.Files = nil
	case f.midTurn:
		// The run's turn went on, so this is not the checkpoint after it.
		return done, events
	}
	if result.Stored != nil {
		events = append(events, event.List(result.Stored)...)
	}
	events = append(events, event.List(taken)...)
	if result.RewindLost {
		events = append(events, log.inRun(event.Notice("warning", "the last rewind's files could not be put back, as its checkpoints were on another machine"))...)
	}
	switch {
	case taken.GetProblem() != "" && (done.purpose != afterRun || !log.state.GetFiles().GetMissed()):
		events = append(events, log.inRun(event.Notice("warning", "no checkpoint was taken, so this work cannot be undone: %s", taken.GetProblem()))...)
	case result.Unstored != "":
		events = append(events, log.inRun(event.Notice("warning", "the changed files were not stored, so they stay on this machine: %s", result.Unstored))...)
	}
	return done, events
}

// tellWorkspace starts the workspace actor when it is first needed.
func (s *session) tellWorkspace(message mail.Message) {
	if s.files.pid == nil {
		s.files.pid = s.ctx.Spawn(workspace.Props(s.deps))
	}
	s.deps.Send(s.files.pid, message)
}

// synced stores an errand's result, and goes on with whatever waited for it.
func (s *session) synced(result *mail.Synced) effects {
	done, events := s.files.finish(&s.log, result)
	then := effects{commit{events}}
	if r := s.run(); result.Ready.GetRebuilt() && s.attaching == nil && (r == nil || !r.served) {
		then = append(then, park(&s.log, "its working folder was made again")...)
	}
	switch failure := result.Failure; {
	case done.purpose == beforeRun, done.purpose == afterRun:
		return append(then, send{s.run().pid, &mail.Checkpointed{Files: result.Taken.GetFiles(), Failure: failure}})
	case done.purpose == forLaunch && failure != nil:
		return append(then, s.attaching.fail(failure)...)
	case done.purpose == forLaunch:
		return append(then, launch{})
	case done.purpose == catchingUp:
		return then
	case done.purpose == forDiff && failure != nil:
		return append(then, refuse{done.call, failure})
	case done.purpose == forDiff:
		return append(then, answer{done.call, result.Taken})
	case failure != nil:
		return append(then, giveUp{cause: failure})
	case done.purpose == forFork:
		return append(then, forked(done.call), becomeIdle{})
	}
	return append(then, s.operation().rewindFiles(&s.files, done.purpose, result)...)
}

// freed goes on with a delete, unless work would be lost by it.
func (s *session) freed(result *mail.Freed) effects {
	if result.Failure == nil || !s.log.state.GetEstablished() {
		s.departure.freed = result.Response
		return nil
	}
	cause := fault.Reword(result.Failure, "delete failed: %s\nthe session and its files are still there", result.Failure.GetMessage())
	s.agenda = agenda{}
	return s.departure.refuseDeletes(cause)
}
