package session

import (
	"fmt"

	"github.com/agentruntime/agentruntime/internal/core/deps"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// creation returns the first events of a log, which reserve the name. The session counts as established
// only at its first ready, or at the end of a fork's copy, and is removed if it is ever found otherwise.
// A child is whole at once, with its task.
func creation(request *mail.Create) []*messages.Event {
	events := event.List(request.Created)
	if diff := state.New().SkillsDiff(request.Skills); diff != nil {
		events = append(events, event.List(&messages.SkillsChanged{Diff: diff})...)
	}
	if request.Task != nil {
		task := &messages.UserMessage{Text: request.Task.GetText(), Options: optionsIn(request.Created, nil)}
		events = append(events, event.In(uint64(len(events))+1, 0, event.List(task))...)
	}
	if request.Adopted != nil {
		events = request.Adopted.AppendTo(events)
	}
	return events
}

// establish goes on with a creation: it starts the agent, claims an adopted conversation, or copies a fork's transcript.
func (s *session) establish(creator *mail.Call) effects {
	if creator == nil {
		return nil
	}
	request := creator.Request.(*mail.Create)
	if request.Task != nil {
		return effects{describe{creator}}
	}
	if request.Source == "" && request.Adopted == nil {
		return effects{operate{creator, plan(s.log.state, process{}, s.log.state.GetAgent())}}
	}
	if s.phase = (&operation{call: creator}); request.Adopted != nil {
		return effects{claimNative{request.Adopted.ID}}
	}
	return effects{readPage{&fork{request: request, numbers: map[uint64]uint64{}}}}
}

// fork is a copy in progress of another session's transcript, a page at a time.
type fork struct {
	request *mail.Create
	after   uint64
	// numbers maps the source's user messages and requests, whose numbers are ids, to the copies.
	numbers map[uint64]uint64
}

type pageRead struct {
	mail.Private
	fork *fork
	page []*messages.Event
	err  error
}

func (f *fork) through() uint64 { return max(f.request.Through, f.request.FilesThrough) }

// end cancels the requests that were open in the source, and establishes the fork once it has its files.
func (f *fork) end(log *journal, disk *files, creator *mail.Call) effects {
	if log.state.Unbuilt() && log.state.GetFiles().Behind() {
		return effects{giveUp{cause: fault.New(fault.Workspace, "fork failed: the source's files at that run were not stored; fork at an earlier run")}}
	}
	cancel := commit{log.inRun(log.state.AllCancellations()...)}
	if log.state.KeepsFiles() {
		disk.add(forFork, creator)
		return effects{cancel}
	}
	return effects{cancel, forked(creator), becomeIdle{}}
}

func forked(creator *mail.Call) effect {
	r := creator.Request.(*mail.Create)
	return commit{event.List(&messages.SessionForked{Source: r.Source, SourceRun: r.Run, SourceNativeIds: r.NativeIDs})}
}

// takes reports whether an event of the source's belongs to the fork.
func (f *fork) takes(e *messages.Event) bool {
	r := f.request
	if event.InWorktreeFork(e) {
		// Stored changes build on those before them, rewound or not.
		return e.GetSeq() <= r.FilesThrough && (e.GetFilesStored() != nil || !state.TakenBack(r.Rewinds, e))
	}
	return event.InFork(e) && e.GetSeq() <= r.Through && e.GetRun() <= r.Run && !state.TakenBack(r.Rewinds, e)
}

func (f *fork) read(d *deps.Deps) *pageRead {
	page, err := d.Store.Read(d.Context, f.request.Source, store.Range{After: f.after, Through: f.through()})
	if err == nil && len(page) == 0 {
		err = fmt.Errorf("event %d is missing", f.after+1)
	}
	return &pageRead{fork: f, page: page, err: err}
}

func (s *session) copyPage(read *pageRead) effects {
	if read.err != nil {
		return effects{deleteLog{}, becomeIdle{fault.New(fault.Store, "fork failed: the source could not be read: %v", read.err)}, gone{}}
	}
	return effects{commit{read.fork.copy(read.page, s.log.nextSeq())}, readPage{read.fork}}
}

// copy returns the events of a page that make up the transcript, numbered from next.
func (f *fork) copy(page []*messages.Event, next uint64) (copies []*messages.Event) {
	for _, e := range page {
		f.after = e.GetSeq()
		if !f.takes(e) {
			continue
		}
		switch seq := next + uint64(len(copies)); p := e.GetPayload().(type) {
		case *messages.Event_UserMessage:
			f.numbers[e.GetSeq()], p.UserMessage.Key = seq, ""
		case *messages.Event_PromptSent:
			for i, old := range p.PromptSent.GetMessages() {
				p.PromptSent.Messages[i] = f.numbers[old]
			}
		case *messages.Event_PermissionRequested:
			f.numbers[e.GetSeq()], p.PermissionRequested.Id = seq, seq
		case *messages.Event_QuestionAsked:
			f.numbers[e.GetSeq()], p.QuestionAsked.Id = seq, seq
		case *messages.Event_CheckpointTaken:
			taken := p.CheckpointTaken
			taken.BeforeRun, taken.AfterRun = f.numbers[taken.GetBeforeRun()], f.numbers[taken.GetAfterRun()]
		case *messages.Event_PermissionResolved:
			p.PermissionResolved.Id = f.numbers[p.PermissionResolved.GetId()]
		case *messages.Event_QuestionAnswered:
			p.QuestionAnswered.Id = f.numbers[p.QuestionAnswered.GetId()]
		}
		e.Run = f.numbers[e.GetRun()]
		copies = append(copies, e)
	}
	return copies
}
