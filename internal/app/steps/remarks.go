package steps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Remark takes every event in order, and says how it delays a run or changes its course, if it does.
func (n *Narrator) Remark(event *messages.Event) string {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ExecutionProgressed:
		if p.ExecutionProgressed.GetStatus() == messages.ExecutionStatus_EXECUTION_STATUS_WAITING {
			return "waiting for a slot: too many agents are live or starting"
		}
	case *messages.Event_RunStalled:
		return fmt.Sprintf("stalled: the agent has been silent for %v; the run goes on until it is stopped",
			p.RunStalled.GetSilence().AsDuration().Round(100*time.Millisecond))
	case *messages.Event_SettingsChanged:
		return dropped(p.SettingsChanged.GetDropped())
	case *messages.Event_TransferRecorded:
		why := transcript.WhyMoved(p.TransferRecorded)
		if detail, _, _ := strings.Cut(p.TransferRecorded.GetDetail(), "\n"); detail != "" && detail != transcript.Imported {
			why += fmt.Sprintf(" (%.160s)", detail)
		}
		return fmt.Sprintf("moved the conversation to another native session of %s: %s", p.TransferRecorded.GetToAgent(), why)
	case *messages.Event_AttemptEnded:
		n.lastCause = p.AttemptEnded.GetCause()
	case *messages.Event_AttemptStarted:
		if event.GetAttempt() > 1 && n.lastCause != nil {
			return fmt.Sprintf("attempt %d, after: %s", event.GetAttempt(), fault.Brief(n.lastCause))
		}
	case *messages.Event_WorkspaceProgressed:
		// It is kept on the screen, as it may say where work was saved when the worktree was made again.
		return p.WorkspaceProgressed.GetText()
	case *messages.Event_RunEnded:
		if reason := p.RunEnded.GetStopReason(); p.RunEnded.GetCause() == nil && reason != "" && reason != "end_turn" {
			return "the agent ended the turn early: " + reason
		}
	}
	return ""
}

func dropped(options map[string]string) string {
	if len(options) == 0 {
		return ""
	}
	words := []string{"dropped, as the agent no longer offers it:"}
	for _, id := range slices.Sorted(maps.Keys(options)) {
		words = append(words, id+"="+options[id])
	}
	return strings.Join(words, " ")
}

// EndsCalls reports whether nothing more will be heard of the calls that are open.
func EndsCalls(event *messages.Event) bool {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ExecutionStopped, *messages.Event_ExecutionFailed:
		return true
	case *messages.Event_AttemptEnded:
		return p.AttemptEnded.GetCause().GetCode() == fault.Closed
	case *messages.Event_RunEnded:
		return p.RunEnded.GetStatus() != messages.RunStatus_RUN_STATUS_COMPLETED
	}
	return false
}

// Word turns RUN_STATUS_COMPLETED into "completed".
func Word(value fmt.Stringer, prefix string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(value.String(), prefix)), "_", " ")
}
