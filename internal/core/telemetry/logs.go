package telemetry

import (
	"context"
	"log/slog"
	"strings"

	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func (t *Telemetry) say(level slog.Level, message string, attrs ...slog.Attr) {
	defer t.contain()
	t.logger.LogAttrs(context.Background(), level, message, attrs...)
}

// log writes an event's line. It holds none of the event's text, but has its number, by which that can be looked up.
func (t *Telemetry) log(batch *store.Batch, e *messages.Event) {
	level, logged := event.LogLevel(e)
	if e.GetRunEnded().GetStatus() == messages.RunStatus_RUN_STATUS_FAILED {
		level = slog.LevelWarn
	}
	if !logged || !t.logger.Enabled(context.Background(), level) {
		return
	}
	attrs := []slog.Attr{slog.String("session", batch.Session), slog.Uint64("seq", e.GetSeq()), slog.String("agent", batch.Info.GetAgent())}
	if e.GetRun() != 0 {
		attrs = append(attrs, slog.Uint64("run", e.GetRun()))
	}
	t.say(level, strings.ReplaceAll(event.Name(e), "_", " "), append(attrs, details(e)...)...)
}

// details returns what a line says of the event's payload.
func details(e *messages.Event) []slog.Attr {
	switch p := e.GetPayload().(type) {
	case *messages.Event_SessionCreated:
		return []slog.Attr{slog.String("name", p.SessionCreated.GetName())}
	case *messages.Event_SessionRenamed:
		return []slog.Attr{slog.String("name", p.SessionRenamed.GetName())}
	case *messages.Event_RunWaiting:
		if until := p.RunWaiting.GetUntil(); until != nil {
			return []slog.Attr{slog.String("for", awaited(p.RunWaiting)), slog.Time("until", until.AsTime())}
		}
		return []slog.Attr{slog.String("for", awaited(p.RunWaiting))}
	case *messages.Event_ChildStarted:
		return []slog.Attr{slog.String("child", p.ChildStarted.GetSession().GetId())}
	case *messages.Event_ChildEnded:
		return append([]slog.Attr{slog.String("child", p.ChildEnded.GetId()), slog.String("status", statusName(p.ChildEnded.GetStatus()))}, causeAttrs(p.ChildEnded.GetCause())...)
	case *messages.Event_AgentSwitched:
		return []slog.Attr{slog.String("reason", reasonName(p.AgentSwitched.GetReason()))}
	case *messages.Event_TransferRecorded:
		return []slog.Attr{slog.String("reason", reasonName(p.TransferRecorded.GetReason())), slog.String("from", p.TransferRecorded.GetFromAgent())}
	case *messages.Event_AttemptStarted:
		return []slog.Attr{slog.Uint64("attempt", uint64(e.GetAttempt()))}
	case *messages.Event_RunStalled:
		return []slog.Attr{slog.Duration("silence", p.RunStalled.GetSilence().AsDuration())}
	case *messages.Event_RunEnded:
		return append([]slog.Attr{slog.String("status", statusName(p.RunEnded.GetStatus()))}, causeAttrs(p.RunEnded.GetCause())...)
	case *messages.Event_ExecutionReady:
		return []slog.Attr{slog.Bool("resumed", p.ExecutionReady.GetResumed())}
	case *messages.Event_WorkspaceReady:
		return []slog.Attr{slog.Bool("rebuilt", p.WorkspaceReady.GetRebuilt())}
	case *messages.Event_Rewound:
		return []slog.Attr{slog.Uint64("before_run", p.Rewound.GetRewind().GetRun()), slog.Bool("files", p.Rewound.GetToCheckpoint() != "")}
	case *messages.Event_ExecutionFailed:
		return causeAttrs(p.ExecutionFailed.GetCause())
	}
	return nil
}

func causeAttrs(cause *messages.Failure) []slog.Attr {
	if cause == nil {
		return nil
	}
	attrs := []slog.Attr{slog.String("cause", codeName(cause))}
	if field := cause.GetSetting().GetField(); field != "" {
		attrs = append(attrs, slog.String("setting", field))
	}
	return attrs
}
