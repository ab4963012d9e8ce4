package editor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/messages"
)

// story turns a session's events into updates for an editor. It does no I/O.
type story struct {
	// after is the last event that was taken.
	after uint64
	// past is set for the events from before the session was opened, and muted if those are not to be shown.
	past, muted bool
	notices     bool

	// staleSettings and staleCommands say that what the editor was told may have changed.
	staleSettings, staleCommands bool
	// speaker is the agent of the newest execution.
	speaker string
	// requests are the open permission requests.
	requests map[uint64]*messages.Event
	// queued messages are shown when their run starts, and not in the middle of another's reply.
	queued  map[uint64]*messages.UserMessage
	attempt attempt
	updates []object
}

// attempt is what has been seen of the current one.
type attempt struct {
	accepted bool
	// doubtful are the places in updates of text that may turn out to be the agent's error.
	doubtful []int
	// spoke says that some such text has been shown.
	spoke bool
	// calls are the tool calls that have not ended.
	calls map[string]bool
	// after is why the attempt before it ended.
	after *messages.Failure
}

func newStory(notices bool) *story {
	return &story{notices: notices, requests: map[uint64]*messages.Event{}, queued: map[uint64]*messages.UserMessage{}}
}

// take adds an event. Own says that it begins or ends a prompt that the editor is waiting on.
func (s *story) take(event *messages.Event, own bool) {
	s.after = event.GetSeq()
	switch p := event.GetPayload().(type) {
	case *messages.Event_UserMessage:
		if p.UserMessage.GetSteer() {
			s.user(p.UserMessage)
		} else if s.past || !own {
			s.queued[event.GetRun()] = p.UserMessage
		}
	case *messages.Event_RunStarted, *messages.Event_RunEnded:
		s.user(s.queued[event.GetRun()])
		delete(s.queued, event.GetRun())
	case *messages.Event_AgentMessage:
		if event.GetAttempt() != 0 && !s.attempt.accepted && !s.muted {
			s.attempt.doubtful = append(s.attempt.doubtful, len(s.updates))
		}
		s.add(chunk("agent_message_chunk", p.AgentMessage))
	case *messages.Event_AgentThought:
		s.add(chunk("agent_thought_chunk", p.AgentThought))
	case *messages.Event_ToolCall:
		s.call(p.ToolCall, true)
	case *messages.Event_ToolCallUpdate:
		s.call(p.ToolCallUpdate, false)
	case *messages.Event_Usage:
		s.add(usage(p.Usage))
	case *messages.Event_OtherUpdate:
		s.add(other(p.OtherUpdate))
	case *messages.Event_PermissionRequested:
		if !p.PermissionRequested.GetAutomatic() {
			s.requests[p.PermissionRequested.GetId()] = event
		}
	case *messages.Event_PermissionResolved:
		delete(s.requests, p.PermissionResolved.GetId())
	case *messages.Event_PromptAccepted:
		s.attempt.accepted, s.attempt.doubtful = true, nil
	case *messages.Event_AttemptStarted:
		if cause := s.attempt.after; event.GetAttempt() > 1 && cause != nil {
			s.add(notice(s.notices, fmt.Sprintf("attempt %d, after: %s", event.GetAttempt(), cause.GetMessage())))
		}
	case *messages.Event_AttemptEnded:
		s.endAttempt(p.AttemptEnded)
	case *messages.Event_ExecutionStarted:
		s.speaker = p.ExecutionStarted.GetAgent()
	case *messages.Event_SettingsChanged, *messages.Event_ExecutionReady:
		s.staleSettings = true
	case *messages.Event_AgentCommands, *messages.Event_SkillsChanged:
		s.staleCommands = true
	case *messages.Event_AgentSwitched:
		s.staleSettings, s.staleCommands = true, true
	}
	// The end of the editor's own run is told by the response.
	if text := news(event, s.past); text != "" && !own {
		s.add(notice(s.notices, text))
	}
}

func (s *story) add(update object) {
	if update != nil && !s.muted {
		s.updates = append(s.updates, update)
	}
}

func (s *story) user(message *messages.UserMessage) {
	if message == nil || s.muted {
		return
	}
	for _, content := range message.Blocks() {
		s.add(object{"sessionUpdate": "user_message_chunk", "content": acp.Block(content)})
	}
}

func (s *story) call(call *messages.ToolCall, first bool) {
	if s.muted {
		return
	}
	switch status := call.GetStatus(); {
	case status == "completed" || status == "failed":
		delete(s.attempt.calls, call.GetId())
	case first && s.attempt.calls == nil:
		s.attempt.calls = map[string]bool{call.GetId(): true}
	case first:
		s.attempt.calls[call.GetId()] = true
	}
	s.add(callUpdate(call, first))
}

func (s *story) endAttempt(end *messages.AttemptEnded) {
	if end.GetRefused() {
		for _, at := range s.attempt.doubtful {
			s.updates[at] = nil
		}
		// The protocol cannot take text back.
		if s.attempt.spoke {
			s.add(say("\n\n"))
			s.add(notice(s.notices, "the text above was the agent's error, and no reply"))
		}
	}
	if end.GetCause() != nil {
		// An editor would show these as running for ever.
		for _, id := range slices.Sorted(maps.Keys(s.attempt.calls)) {
			s.add(callUpdate(&messages.ToolCall{Id: id, Status: "failed"}, false))
		}
	}
	s.attempt = attempt{after: end.GetCause()}
}

func (s *story) inDoubt() bool { return len(s.attempt.doubtful) > 0 }

// drain returns the updates that have not been shown.
func (s *story) drain() []object {
	updates := slices.DeleteFunc(s.updates, func(update object) bool { return update == nil })
	s.attempt.spoke = s.attempt.spoke || s.inDoubt()
	s.updates, s.attempt.doubtful = nil, nil
	return updates
}
