package telemetry

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	sessionKey   attribute.Key = "agentruntime.session.id"
	runKey       attribute.Key = "agentruntime.run.id"
	statusKey    attribute.Key = "agentruntime.run.status"
	attemptKey   attribute.Key = "agentruntime.attempt"
	causeKey     attribute.Key = "agentruntime.cause"
	reasonKey    attribute.Key = "agentruntime.transfer.reason"
	abandonedKey attribute.Key = "agentruntime.abandoned"
	resumedKey   attribute.Key = "agentruntime.resumed"
	passedKey    attribute.Key = "agentruntime.check.passed"
	childKey     attribute.Key = "agentruntime.child.id"
	costKey      attribute.Key = "agentruntime.spend.cost"
	currencyKey  attribute.Key = "agentruntime.spend.currency"
	partialKey   attribute.Key = "agentruntime.spend.incomplete"
	agentKey     attribute.Key = "gen_ai.agent.name"
	modelKey     attribute.Key = "gen_ai.request.model"
	inputKey     attribute.Key = "gen_ai.usage.input_tokens"
	outputKey    attribute.Key = "gen_ai.usage.output_tokens"
)

// trace gives spans the times of their events, so that they agree with the log.
func (t *Telemetry) trace(s *session, batch *store.Batch, e *messages.Event) {
	at := trace.WithTimestamp(e.GetTime().AsTime())
	switch p := e.GetPayload().(type) {
	case *messages.Event_RunStarted:
		s.abandon()
		s.run, s.runID = t.startRun(batch, e), e.GetRun()
	case *messages.Event_AttemptStarted:
		if s.attempt != nil {
			// Another node had the run meanwhile, and ended that attempt.
			s.abandon()
		}
		_, s.attempt = t.tracer.Start(trace.ContextWithSpan(context.Background(), t.runSpan(s, batch, e)), "agentruntime.attempt", at, identity(batch, e))
		s.attempt.SetAttributes(attemptKey.Int64(int64(e.GetAttempt())))
	case *messages.Event_CheckEnded:
		t.runSpan(s, batch, e).AddEvent("check ended", at, trace.WithAttributes(passedKey.Bool(p.CheckEnded.GetPassed())))
	case *messages.Event_RunWaiting:
		t.runSpan(s, batch, e).AddEvent("waiting for "+awaited(p.RunWaiting), at)
	case *messages.Event_ChildStarted:
		s.mark("child started", at, trace.WithAttributes(childKey.String(p.ChildStarted.GetSession().GetId())))
	case *messages.Event_AttemptEnded:
		if span := s.attempt; span != nil {
			cause := p.AttemptEnded.GetCause()
			s.attempt = nil
			end(span, batch, e, cause, cause != nil && cause.GetCode() != fault.Stopped && cause.GetCode() != fault.Closed)
		}
	case *messages.Event_RunEnded:
		t.endRun(s, batch, e)
	case *messages.Event_TransferRecorded:
		s.mark("transfer", at, trace.WithAttributes(reasonKey.String(reasonName(p.TransferRecorded.GetReason()))))
	case *messages.Event_ExecutionReady:
		s.mark("agent ready", at)
	case *messages.Event_PromptSent:
		s.mark("prompt sent", at)
	case *messages.Event_PermissionRequested:
		s.mark("permission requested", at)
	case *messages.Event_PermissionResolved:
		s.mark("permission resolved", at)
	case *messages.Event_RunStalled:
		s.mark("stalled", at)
	}
}

func (t *Telemetry) startRun(batch *store.Batch, e *messages.Event) trace.Span {
	_, span := t.tracer.Start(context.Background(), "agentruntime.run", trace.WithTimestamp(e.GetTime().AsTime()), identity(batch, e))
	return span
}

// runSpan returns the span of the run in progress. One that carries on from another runtime gets it only now.
func (t *Telemetry) runSpan(s *session, batch *store.Batch, e *messages.Event) trace.Span {
	if s.run == nil || s.runID != e.GetRun() {
		s.abandon()
		s.run, s.runID = t.startRun(batch, e), e.GetRun()
		s.run.SetAttributes(resumedKey.Bool(true))
	}
	return s.run
}

func (t *Telemetry) endRun(s *session, batch *store.Batch, e *messages.Event) {
	span, ended := s.run, e.GetRunEnded()
	if s.runID == e.GetRun() {
		s.run, s.runID = nil, 0
		s.abandon()
	} else {
		// The run has no span: it never left the queue, or it began in a runtime that is gone.
		span = t.startRun(batch, e)
	}
	span.SetAttributes(statusKey.String(statusName(ended.GetStatus())))
	if tokens := cmp.Or(ended.GetSpend().GetTokens(), ended.GetTokens()); tokens != nil {
		span.SetAttributes(inputKey.Int64(int64(tokens.GetInput())), outputKey.Int64(int64(tokens.GetOutput())))
	}
	if spend := ended.GetSpend(); spend != nil {
		span.SetAttributes(costKey.Float64(spend.GetCost()), currencyKey.String(spend.GetCurrency()), partialKey.Bool(spend.GetIncomplete()))
	}
	end(span, batch, e, ended.GetCause(), ended.GetStatus() == messages.RunStatus_RUN_STATUS_FAILED)
}

func identity(batch *store.Batch, e *messages.Event) trace.SpanStartOption {
	return trace.WithAttributes(sessionKey.String(batch.Session), runKey.Int64(int64(e.GetRun())))
}

// end names the agent only now, as a fallback changes it after its attempt has begun.
func end(span trace.Span, batch *store.Batch, e *messages.Event, cause *messages.Failure, failed bool) {
	span.SetAttributes(agentKey.String(batch.Info.GetAgent()))
	if model := batch.Info.GetConfig().GetModel(); model != "" {
		span.SetAttributes(modelKey.String(model))
	}
	if cause != nil {
		span.SetAttributes(causeKey.String(codeName(cause)))
	}
	if failed {
		span.SetStatus(codes.Error, codeName(cause))
	}
	span.End(trace.WithTimestamp(e.GetTime().AsTime()))
}

func (s *session) mark(name string, options ...trace.EventOption) {
	if s.attempt != nil {
		s.attempt.AddEvent(name, options...)
	}
}

// abandon ends the spans whose own end this runtime will not write.
func (s *session) abandon() {
	open := [...]trace.Span{s.attempt, s.run}
	s.attempt, s.run, s.runID = nil, nil, 0
	for _, span := range open {
		if span != nil {
			span.SetAttributes(abandonedKey.Bool(true))
			span.End()
		}
	}
}
