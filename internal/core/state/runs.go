package state

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// keptPrompts is how many turns a handoff can reach without reading the tool calls between them.
const keptPrompts = 256

func (s *State) enqueue(event *messages.Event, message *messages.UserMessage) {
	if message.GetSteer() {
		s.steer(event.GetSeq(), message)
		return
	}
	if s.GetCreated().GetParent() != nil && s.Task == nil {
		s.Task = &Task{Run: event.GetRun()}
	}
	run := &Run{Id: event.GetRun(), Options: proto.CloneOf(message.GetOptions()), Pending: []uint64{event.GetSeq()}}
	if message.GetTimeout() != nil {
		run.Deadline = timestamppb.New(event.GetTime().AsTime().Add(message.GetTimeout().AsDuration()))
	}
	s.Queue = append(s.Queue, run)
}

func (s *State) dequeue(id uint64) *Run {
	at := slices.IndexFunc(s.Queue, func(r *Run) bool { return r.GetId() == id })
	run := s.Queue[at]
	s.Queue = slices.Delete(s.Queue, at, at+1)
	return run
}

func (s *State) endRun(id uint64, ended *messages.RunEnded) {
	if s.Task != nil && s.Task.GetRun() == id {
		s.Task.Ended = &messages.RunEnded{Status: ended.GetStatus(), Cause: proto.CloneOf(ended.GetCause()), Result: ended.GetResult()}
	}
	if s.Run.GetId() != id {
		s.dequeue(id)
		return
	}
	s.Run, s.LastRun, s.LastStatus = nil, id, ended.GetStatus()
	for _, child := range s.Children {
		child.Unreported = 0
	}
}

// send only notes the prompt. What it means for the native session is known when it is
// accepted, or when its attempt ends, which may say that it never left.
func (s *State) send(seq uint64, prompt *messages.PromptSent) {
	again := s.Run.repeated(prompt)
	s.Run.dropCleared(prompt)
	s.Run.Delivery = &Delivery{Mark: &Mark{Seq: seq, Items: s.Transcript.GetItems() - uint64(again)}, Prompt: proto.CloneOf(prompt)}
	s.Transcript.ReplyBefore = s.Transcript.GetLastReply()
	s.Transcript.add(len(prompt.GetMessages()) - again)
	if native := s.Current().GetNative(); native != nil && prompt.GetSkillIndex() {
		native.Note = nil
	}
}

// repeated counts the messages of a prompt that an earlier attempt has sent.
func (r *Run) repeated(prompt *messages.PromptSent) int {
	count, _ := slices.BinarySearch(prompt.GetMessages(), r.GetShown()+1)
	return count
}

func (s *State) accept() {
	s.Run.Delivery.Accepted, s.Current().LimitEnds = true, nil
	s.Run.delivered()
	if s.Run.Delivery.GetPrompt().GetMovedNote() {
		s.files().Moved, s.files().TurnLost = false, false
	}
	if native := s.Current().GetNative(); native != nil {
		native.accept(s.Run.GetDelivery())
		s.Current().Original = nil
	}
}

func (s *State) endAttempt(ended *messages.AttemptEnded) {
	delivery, transcript := s.Run.GetDelivery(), s.Transcript
	s.Run.noteEnd(ended)
	s.Run.Open, s.Run.Delivery = false, nil
	if delivery == nil {
		return
	}
	mark := delivery.GetMark()
	if ended.GetUnsent() {
		transcript.Items = mark.GetItems() + uint64(s.Run.repeated(delivery.GetPrompt()))
		return
	}
	again := s.Run.repeated(delivery.GetPrompt()) == len(delivery.GetPrompt().GetMessages())
	for _, seq := range delivery.GetPrompt().GetMessages() {
		s.Run.Shown = max(s.Run.GetShown(), seq)
	}
	if ended.GetRefused() {
		transcript.Items = mark.GetItems() + uint64(len(delivery.GetPrompt().GetMessages()))
		transcript.LastReply, transcript.InReply = transcript.GetReplyBefore(), false
	}
	if transcript.First == nil {
		transcript.First = mark
	}
	transcript.Prompts = keepLast(transcript.Prompts, mark.GetSeq(), keptPrompts)

	current := s.Current()
	if ended.GetCause().GetCode() == fault.UsageLimit {
		current.LimitEnds = proto.CloneOf(ended.GetCause().GetRetryTime())
	}
	current.Limited = delivery.GetAccepted() && ended.GetCause().GetCode() == fault.UsageLimit
	for _, agent := range s.Agents {
		if original := agent.Original; original != nil && original.Owed == nil && (!again || agent != current) {
			original.Owed = mark
		}
		switch {
		case agent.Native == nil:
		case agent == current:
			agent.Native.endTurn(delivery, ended.GetCause())
		case agent.Native.Owed == nil:
			agent.Native.Owed = mark
		}
	}
}

func (t *Transcript) add(items int) {
	t.Items += uint64(items)
	t.InReply = false
}

func (t *Transcript) reply(seq uint64) {
	if !t.InReply {
		t.Items++
	}
	t.InReply, t.LastReply = true, seq
}
