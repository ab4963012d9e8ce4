package session

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// create reserves the name first. The session counts as established only at its first
// ready, or at the end of a fork's copy, and is removed if it is ever found otherwise.
func (s *session) create(call *mail.Call, request *mail.Create) {
	payloads := []proto.Message{request.Created}
	if diff := s.state.SkillsDiff(request.Skills); diff != nil {
		payloads = append(payloads, &messages.SkillsChanged{Diff: diff})
	}
	s.commit(event.List(payloads...), func() {
		s.woke()
		if request.Source == "" {
			s.operate(call, s.plan(s.state.GetAgent()))
			return
		}
		s.operation = call
		s.copyFork(&fork{request: request, numbers: map[uint64]uint64{}})
	})
}

// fork is a copy in progress of another session's transcript.
type fork struct {
	request *mail.Create
	after   uint64
	// numbers maps the source's user messages, and so its runs, to the copies.
	numbers map[uint64]uint64
}

// copyFork copies a page at a time, and handles nothing else until it is done.
func (s *session) copyFork(f *fork) {
	w, request, after := s.deps, f.request, f.after
	if after == request.Through {
		forked := &messages.SessionForked{Source: request.Source, SourceRun: request.Run, SourceNativeIds: request.NativeIDs}
		s.commit(event.List(forked), s.endOperation)
		return
	}
	s.suspend(func() func() {
		page, err := w.Store.Read(w.Context, request.Source, store.Range{After: after, Through: request.Through})
		if err == nil && len(page) == 0 {
			err = fmt.Errorf("event %d is missing", after+1)
		}
		if err != nil {
			cause := fault.New(fault.Store, "fork failed: the source could not be read: %v", err)
			return func() { s.remove(func() { s.refuse(s.operation, cause) }) }
		}
		return func() { s.commit(f.copy(page, s.nextSeq()), func() { s.copyFork(f) }) }
	})
}

// copy returns the events of a page that make up the transcript, numbered from next.
func (f *fork) copy(page []*messages.Event, next uint64) (copies []*messages.Event) {
	for _, e := range page {
		f.after = e.GetSeq()
		if e.GetRun() > f.request.Run {
			continue
		}
		switch p := e.GetPayload().(type) {
		case *messages.Event_UserMessage:
			f.numbers[e.GetSeq()] = next + uint64(len(copies))
			p.UserMessage.Key = ""
		case *messages.Event_PromptSent:
			for i, seq := range p.PromptSent.GetMessages() {
				p.PromptSent.Messages[i] = f.numbers[seq]
			}
		case *messages.Event_RunStarted, *messages.Event_AttemptStarted, *messages.Event_PromptAccepted,
			*messages.Event_AttemptEnded, *messages.Event_RunEnded, *messages.Event_ContextReset,
			*messages.Event_AgentMessage, *messages.Event_AgentThought, *messages.Event_ToolCall, *messages.Event_ToolCallUpdate:
		default:
			continue
		}
		e.Run = f.numbers[e.GetRun()]
		copies = append(copies, e)
	}
	return copies
}
