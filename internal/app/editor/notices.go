package editor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/agentruntime/agentruntime/internal/agent/acp"
	"github.com/agentruntime/agentruntime/internal/app/steps"
	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/messages"
)

// notice is a word from the runtime. For an editor with no place for those it is a thought,
// so that a reply holds the agent's words alone.
func notice(can abilities, severity, text string) object {
	if can.notices {
		return object{"sessionUpdate": "notice", "severity": oneOf(severity, "info", "warning", "error"), "title": text}
	}
	return chunk("agent_thought_chunk", &messages.AgentMessage{Text: "\n[runtime: " + text + "]\n"})
}

// stepNotice sets a step's details apart as code, since an editor reads Markdown and they are a command's or an agent's text.
func stepNotice(can abilities, step steps.Step) object {
	if step.Details == "" {
		return notice(can, "info", step.Heading)
	}
	return notice(can, "info", step.Heading+"\n\n    "+strings.NewReplacer("\r\n", "\n    ", "\r", "\n    ", "\n", "\n    ").Replace(step.Details)+"\n")
}

// denial names what was denied, and by what. The request is nil if the runtime answered it at once.
func denial(answer *messages.PermissionResolved, request *openRequest, call *work.Call) string {
	by := ""
	if rule := answer.GetRule(); rule != "" {
		by = fmt.Sprintf(" by the rule %q", rule)
	} else if request == nil {
		by = " by the session's policy"
	}
	whose := ""
	if request != nil {
		whose = steps.Whose(request.event.GetPermissionRequested().GetChild())
	}
	return "permission denied" + by + ": " + whose + work.Summary(call.Merged())
}

// compaction passes on a step of one. An editor with no place for those is told only how it ended.
func compaction(can abilities, kind string, body gjson.Result) object {
	id, status := body.Get("compactionId").Str, body.Get("status").Str
	block := func(item gjson.Result) object {
		if content := acp.ReadContent(item); content != nil {
			return acp.Block(content)
		}
		return nil
	}
	switch native := can.compaction && id != ""; {
	case native && kind == "compaction_summary_chunk":
		if content := block(body.Get("content")); content != nil {
			return object{"sessionUpdate": kind, "compactionId": id, "content": content}
		}
	case native && status != "":
		update := object{"sessionUpdate": kind, "compactionId": id, "status": status}
		if summary := body.Get("summary"); summary.Exists() {
			update["summary"] = each(summary, block)
		}
		if cause := body.Get("error").Str; cause != "" {
			update["error"] = cause
		}
		return update
	case status == "completed":
		return notice(can, "info", "the agent compacted its context")
	case status == "failed":
		return notice(can, "warning", "the agent could not compact its context: "+cmp.Or(body.Get("error").Str, "it gave no cause"))
	}
	return nil
}

// noticeText returns what the user should know of an event, or "". Delays are left out of a replay.
func noticeText(event *messages.Event, past bool) string {
	switch p := event.GetPayload().(type) {
	case *messages.Event_ContextReset:
		return "the context was reset, so the agent knows nothing from before this point"
	case *messages.Event_Rewound:
		return fmt.Sprintf("the session was rewound, so the agent knows nothing of run %d or those after it", p.Rewound.GetRewind().GetRun())
	case *messages.Event_WorkspaceProgressed:
		if !past {
			return p.WorkspaceProgressed.GetText()
		}
	case *messages.Event_TransferRecorded:
		return fmt.Sprintf("the conversation was carried over to %s: %s", p.TransferRecorded.GetToAgent(), transcript.WhyMoved(p.TransferRecorded))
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
	case *messages.Event_BackgroundWork:
		if !past && p.BackgroundWork.GetActive() {
			return `the agent is at work outside a turn; "runtime stop" ends that`
		}
	case *messages.Event_RunStalled:
		if !past {
			return fmt.Sprintf("the agent has been silent for %v; the run goes on until it is stopped", p.RunStalled.GetSilence().AsDuration().Round(time.Second))
		}
	}
	return ""
}
