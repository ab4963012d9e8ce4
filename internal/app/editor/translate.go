package editor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// translator turns a session's events into updates for an editor. It does no I/O.
type translator struct {
	// after is the last event that was taken.
	after uint64
	// past is set for the events from before the session was opened, and muted if those are not to be shown.
	past, muted bool
	can         abilities

	// staleSettings and staleCommands say that what the editor was told may have changed.
	staleSettings, staleCommands bool
	// speaker is the agent of the newest execution.
	speaker string
	// requests are the open permission requests and questions.
	requests map[uint64]*openRequest
	// queued messages are shown when their run starts, and not in the middle of another's reply.
	queued   map[uint64]*messages.Event
	calls    work.Calls
	reply    speech
	thoughts work.Joiner
	steps    steps.Narrator
	attempt  attempt
	updates  []object
}

// openRequest waits for a client's answer. A question has no call.
type openRequest struct {
	event *messages.Event
	call  *work.Call
}

// attempt is what has been seen of the current attempt.
type attempt struct {
	accepted bool
	// doubtful has the indexes, in updates, of the text that may turn out to be the agent's error.
	doubtful []int
	// spoke says that some such text has been shown.
	spoke bool
	// calls are the tool calls that have not ended.
	calls map[string]bool
	// after is why the attempt before it ended.
	after *messages.Failure
}

func newTranslator(can abilities) *translator {
	return &translator{can: can, requests: map[uint64]*openRequest{}, queued: map[uint64]*messages.Event{}}
}

// take adds an event. Own says that it begins or ends a prompt that the editor is waiting on.
func (t *translator) take(event *messages.Event, own bool) {
	t.after = event.GetSeq()
	t.takeWork(event)
	said := t.reply.note(event)
	switch p := event.GetPayload().(type) {
	case *messages.Event_UserMessage:
		switch {
		case p.UserMessage.GetOrigin() != messages.Origin_ORIGIN_UNSPECIFIED: // The runtime's own is a step.
		case p.UserMessage.GetSteer():
			t.user(event)
		case t.past || !own:
			t.queued[event.GetRun()] = event
		}
	case *messages.Event_RunStarted, *messages.Event_RunEnded:
		if event.GetRunStarted() != nil {
			t.reply, t.thoughts = speech{}, work.Joiner{}
		}
		t.user(t.queued[event.GetRun()])
		delete(t.queued, event.GetRun())
	case *messages.Event_AgentMessage:
		if event.GetAttempt() != 0 && !t.attempt.accepted && !t.muted {
			t.attempt.doubtful = append(t.attempt.doubtful, len(t.updates))
		}
		t.add(said)
	case *messages.Event_AgentThought:
		gap, _ := t.thoughts.Piece(p.AgentThought.GetMessageId(), p.AgentThought.GetText())
		t.add(chunk("agent_thought_chunk", &messages.AgentMessage{Text: gap + p.AgentThought.GetText(), Content: p.AgentThought.GetContent()}))
	case *messages.Event_Usage:
		t.add(usage(p.Usage))
	case *messages.Event_OtherUpdate:
		t.add(other(t.can, p.OtherUpdate))
	case *messages.Event_PromptAccepted:
		t.attempt.accepted, t.attempt.doubtful = true, nil
	case *messages.Event_AttemptStarted:
		if cause := t.attempt.after; event.GetAttempt() > 1 && cause != nil {
			t.tell(fmt.Sprintf("attempt %d, after: %s", event.GetAttempt(), fault.Brief(cause)))
		}
	case *messages.Event_AttemptEnded:
		t.endAttempt(p.AttemptEnded)
	case *messages.Event_ExecutionStarted:
		t.speaker = p.ExecutionStarted.GetAgent()
	case *messages.Event_SettingsChanged, *messages.Event_ExecutionReady:
		t.staleSettings = true
	case *messages.Event_AgentCommands, *messages.Event_SkillsChanged:
		t.staleCommands = true
	case *messages.Event_AgentSwitched, *messages.Event_Rewound:
		t.staleSettings, t.staleCommands = true, true
	}
	if step, ok := t.steps.Note(event); ok {
		t.add(stepNotice(t.can, step))
	}
	// The end of the editor's own run is told by the response.
	if text := noticeText(event, t.past); text != "" && !own {
		t.tell(text)
	}
}

func (t *translator) add(update object) {
	if update != nil && !t.muted {
		t.updates = append(t.updates, update)
	}
}

func (t *translator) tell(text string) { t.add(notice(t.can, "info", text)) }

func (t *translator) user(event *messages.Event) {
	if event == nil || t.muted {
		return
	}
	for _, content := range event.GetUserMessage().Blocks() {
		t.add(object{"sessionUpdate": "user_message_chunk", "messageId": messageID(event), "content": acp.Block(content)})
	}
}

func (t *translator) endAttempt(end *messages.AttemptEnded) {
	if end.GetRefused() {
		for _, at := range t.attempt.doubtful {
			t.updates[at] = nil
		}
		// The protocol cannot take text back.
		if t.attempt.spoke {
			t.add(say("\n\n"))
			t.tell("the text above was the agent's error, and no reply")
		}
		t.reply = speech{}
	}
	if end.GetCause() != nil {
		// An editor would show these as running for ever.
		for _, id := range slices.Sorted(maps.Keys(t.attempt.calls)) {
			t.takeWork(&messages.Event{Payload: &messages.Event_ToolCallUpdate{ToolCallUpdate: &messages.ToolCall{Id: id, Status: "failed"}}})
		}
	}
	t.attempt = attempt{after: end.GetCause()}
}

func (t *translator) inDoubt() bool { return len(t.attempt.doubtful) > 0 }

// drain returns the updates that have not been shown.
func (t *translator) drain() []object {
	updates := slices.DeleteFunc(t.updates, func(update object) bool { return update == nil })
	t.attempt.spoke = t.attempt.spoke || t.inDoubt()
	t.updates, t.attempt.doubtful = nil, nil
	return updates
}
