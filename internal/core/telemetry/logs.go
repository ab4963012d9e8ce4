package telemetry

import (
	"context"
	"log/slog"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

func (t *Telemetry) say(level slog.Level, message string, attrs ...slog.Attr) {
	defer t.contain()
	t.logger.LogAttrs(context.Background(), level, message, attrs...)
}

// log names the event by its number, which leads to the words that the line leaves out.
func (t *Telemetry) log(batch *store.Batch, e *messages.Event) {
	line := func(level slog.Level, message string, details ...slog.Attr) {
		if !t.logger.Enabled(context.Background(), level) {
			return
		}
		attrs := []slog.Attr{slog.String("session", batch.Session), slog.Uint64("seq", e.GetSeq()), slog.String("agent", batch.Info.GetAgent())}
		if e.GetRun() != 0 {
			attrs = append(attrs, slog.Uint64("run", e.GetRun()))
		}
		t.say(level, message, append(attrs, details...)...)
	}

	switch p := e.GetPayload().(type) {
	case *messages.Event_SessionCreated:
		line(slog.LevelInfo, "session created", slog.String("name", p.SessionCreated.GetName()))
	case *messages.Event_ContextReset:
		line(slog.LevelInfo, "context reset")
	case *messages.Event_AgentSwitched:
		line(slog.LevelInfo, "agent switched", slog.String("reason", reasonName(p.AgentSwitched.GetReason())))
	case *messages.Event_TransferRecorded:
		line(slog.LevelInfo, "transfer recorded",
			slog.String("reason", reasonName(p.TransferRecorded.GetReason())), slog.String("from", p.TransferRecorded.GetFromAgent()))

	case *messages.Event_RunStarted:
		line(slog.LevelDebug, "run started")
	case *messages.Event_AttemptStarted:
		line(slog.LevelDebug, "attempt started", slog.Uint64("attempt", uint64(e.GetAttempt())))
	case *messages.Event_RunStalled:
		line(slog.LevelWarn, "run stalled", slog.Duration("silence", p.RunStalled.GetSilence().AsDuration()))
	case *messages.Event_RunEnded:
		level, status := slog.LevelInfo, p.RunEnded.GetStatus()
		if status == messages.RunStatus_RUN_STATUS_FAILED {
			level = slog.LevelWarn
		}
		line(level, "run ended", append([]slog.Attr{slog.String("status", statusName(status))}, causeAttrs(p.RunEnded.GetCause())...)...)

	case *messages.Event_ExecutionStarted:
		line(slog.LevelDebug, "execution started")
	case *messages.Event_ExecutionReady:
		line(slog.LevelInfo, "execution ready", slog.Bool("resumed", p.ExecutionReady.GetResumed()))
	case *messages.Event_ExecutionStopped:
		line(slog.LevelInfo, "execution stopped")
	case *messages.Event_ExecutionFailed:
		line(slog.LevelWarn, "execution failed", causeAttrs(p.ExecutionFailed.GetCause())...)
	}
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
