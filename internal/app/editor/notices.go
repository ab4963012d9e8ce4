package editor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/messages"
)

// notice is a word from the runtime. For an editor with no place for those it is a thought,
// so that a reply holds the agent's words alone.
func notice(native bool, text string) object {
	if native {
		return object{"sessionUpdate": "notice", "severity": "info", "title": text}
	}
	return chunk("agent_thought_chunk", &messages.AgentMessage{Text: "\n[runtime: " + text + "]\n"})
}

// noticeText returns what the user should know of an event, or "". Delays are left out of a replay.
func noticeText(event *messages.Event, past bool) string {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ContextReset:
		return "the context was reset, so the agent knows nothing from before this point"
	case *messages.Event_TransferRecorded:
		reason := strings.TrimPrefix(p.TransferRecorded.GetReason().String(), "TRANSFER_REASON_")
		return fmt.Sprintf("the conversation was carried over to %s: %s", p.TransferRecorded.GetToAgent(), strings.ToLower(strings.ReplaceAll(reason, "_", " ")))
	case *messages.Event_SettingsChanged:
		if dropped := p.SettingsChanged.GetDropped(); len(dropped) > 0 {
			return "dropped, as the agent no longer offers it: " + strings.Join(slices.Sorted(maps.Keys(dropped)), ", ")
		}
	case *messages.Event_RunEnded:
		if cause := p.RunEnded.GetCause(); cause != nil {
			return "the run did not complete: " + cause.Error()
		}
	case *messages.Event_ExecutionProgressed:
		if !past && p.ExecutionProgressed.GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_WAITING {
			return "waiting for a slot, as too many agents are live or starting"
		}
	case *messages.Event_RunStalled:
		if !past {
			return fmt.Sprintf("the agent has been silent for %v; the run goes on until it is stopped", p.RunStalled.GetSilence().AsDuration().Round(time.Second))
		}
	}
	return ""
}
