// Package event wraps payloads in events.
package event

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// List returns an event for each payload. They belong to no run, and have no number yet.
func List(payloads ...proto.Message) []*messages.Event {
	events := make([]*messages.Event, len(payloads))
	for i, payload := range payloads {
		events[i] = wrap(payload)
	}
	return events
}

// In gives the events to an attempt of a run, or with attempt zero to the run as a whole.
func In(run uint64, attempt uint32, events []*messages.Event) []*messages.Event {
	for _, e := range events {
		e.Run, e.Attempt = run, attempt
	}
	return events
}

// Size is about how much memory the events take.
func Size(events []*messages.Event) int {
	const overhead = 256
	size := 0
	for _, e := range events {
		texts, plain := plainTexts(e)
		if size += overhead; !plain {
			size += proto.Size(e)
		}
		for _, text := range texts {
			size += len(text)
		}
	}
	return size
}

func wrap(payload proto.Message) *messages.Event {
	e := &messages.Event{}
	switch p := payload.(type) {
	case *messages.PermissionRequested:
		e.Payload = &messages.Event_PermissionRequested{PermissionRequested: p}
	case *messages.PermissionResolved:
		e.Payload = &messages.Event_PermissionResolved{PermissionResolved: p}
	case *messages.UserMessage:
		e.Payload = &messages.Event_UserMessage{UserMessage: p}
	case *messages.RunStarted:
		e.Payload = &messages.Event_RunStarted{RunStarted: p}
	case *messages.AttemptStarted:
		e.Payload = &messages.Event_AttemptStarted{AttemptStarted: p}
	case *messages.PromptSent:
		e.Payload = &messages.Event_PromptSent{PromptSent: p}
	case *messages.PromptAccepted:
		e.Payload = &messages.Event_PromptAccepted{PromptAccepted: p}
	case *messages.RunStalled:
		e.Payload = &messages.Event_RunStalled{RunStalled: p}
	case *messages.AttemptEnded:
		e.Payload = &messages.Event_AttemptEnded{AttemptEnded: p}
	case *messages.RunEnded:
		e.Payload = &messages.Event_RunEnded{RunEnded: p}
	case *messages.ExecutionStarted:
		e.Payload = &messages.Event_ExecutionStarted{ExecutionStarted: p}
	case *messages.ExecutionProgressed:
		e.Payload = &messages.Event_ExecutionProgressed{ExecutionProgressed: p}
	case *messages.ExecutionReady:
		e.Payload = &messages.Event_ExecutionReady{ExecutionReady: p}
	case *messages.ExecutionStopped:
		e.Payload = &messages.Event_ExecutionStopped{ExecutionStopped: p}
	case *messages.ExecutionFailed:
		e.Payload = &messages.Event_ExecutionFailed{ExecutionFailed: p}
	case *messages.SessionCreated:
		e.Payload = &messages.Event_SessionCreated{SessionCreated: p}
	case *messages.SessionForked:
		e.Payload = &messages.Event_SessionForked{SessionForked: p}
	case *messages.SessionImported:
		e.Payload = &messages.Event_SessionImported{SessionImported: p}
	case *messages.SettingsChanged:
		e.Payload = &messages.Event_SettingsChanged{SettingsChanged: p}
	case *messages.PolicyChanged:
		e.Payload = &messages.Event_PolicyChanged{PolicyChanged: p}
	case *messages.ContextReset:
		e.Payload = &messages.Event_ContextReset{ContextReset: p}
	case *messages.AgentSwitched:
		e.Payload = &messages.Event_AgentSwitched{AgentSwitched: p}
	case *messages.HandoffRecorded:
		e.Payload = &messages.Event_HandoffRecorded{HandoffRecorded: p}
	case *messages.TransferRecorded:
		e.Payload = &messages.Event_TransferRecorded{TransferRecorded: p}
	case *messages.SkillsChanged:
		e.Payload = &messages.Event_SkillsChanged{SkillsChanged: p}
	default:
		panic(fmt.Sprintf("%T is not a payload that the runtime writes", payload))
	}
	return e
}

// IsNotice reports whether an event is an agent's update that is no part of the conversation.
func IsNotice(e *messages.Event) bool {
	switch e.GetPayload().(type) {
	case *messages.Event_Usage, *messages.Event_AgentCommands, *messages.Event_OtherUpdate:
		return true
	default:
		return false
	}
}

// ChangesState reports whether an event does more than lengthen the log and the transcript.
func ChangesState(e *messages.Event) bool {
	switch e.GetPayload().(type) {
	case *messages.Event_AgentMessage, *messages.Event_AgentThought, *messages.Event_ToolCall,
		*messages.Event_ToolCallUpdate, *messages.Event_OtherUpdate:
		return false
	default:
		return true
	}
}
