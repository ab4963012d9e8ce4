package agentruntime

import (
	"context"
	"encoding/json"
	"iter"
	"strings"

	"github.com/agentruntime/agentruntime/internal/conversation/skills"
	"github.com/agentruntime/agentruntime/internal/conversation/work"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Run is the work for one user message.
type Run struct {
	session  *Session
	id       uint64
	reloaded *messages.ReloadSkillsResponse
	// accepted says that the id came from the session, and not from the caller.
	accepted bool
}

// Result is how a run ended.
type Result struct {
	Status messages.RunStatus
	// Reply is all the agent's text, but for the errors of attempts that it turned down.
	// A blank line lies between two messages.
	Reply string
	// StopReason is the agent's own, such as "end_turn" or "max_tokens".
	StopReason string
	// Files lists what the run changed, if the session takes checkpoints and the run was not stopped.
	Files *messages.FileChanges
	// Final is the last message of Reply alone: the answer, without what the agent said as it worked.
	Final string
	// Spend is what all the run's attempts and its children used.
	Spend *messages.Spend
	// JSON is the value in Final, if the run had a schema and has completed.
	JSON string

	_ [0]func() // Not comparable, so that it may gain any field.
}

// Decode stores the result of a run that had a schema in v, as [json.Unmarshal] does.
// A number in an interface value becomes a [json.Number], so that it keeps its digits.
func (r Result) Decode(v any) error {
	if r.JSON == "" {
		return fault.New(fault.Invalid, "the run has no JSON, as it had no schema or did not complete")
	}
	if err := decode(r.JSON, v); err != nil {
		return fault.New(fault.Schema, "the run's JSON does not fit a %T: %v", v, err)
	}
	return nil
}

func decode(text string, v any) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(v)
}

// ID returns the run's id, which is unique in its session.
func (r *Run) ID() uint64 { return r.id }

// Events gives the run's events from its first, waits for new ones, and ends with its RunEnded.
func (r *Run) Events(ctx context.Context) iter.Seq2[*messages.Event, error] {
	return r.events(ctx, false)
}

func (r *Run) events(ctx context.Context, asStored bool) iter.Seq2[*messages.Event, error] {
	if r.id == 0 {
		return func(yield func(*messages.Event, error) bool) {
			if r.reloaded == nil {
				yield(nil, fault.New(fault.Invalid, "there is no run 0"))
			}
		}
	}
	if r.accepted {
		ctx = engine.WithAccepted(ctx, r.session.id, r.id)
	}
	return flatten(r.session.rt.Watch(ctx, &messages.WatchRequest{Session: r.session.id, Run: r.id, AsStored: asStored}))
}

// Wait returns when the run has ended. If it did not complete, the error is its
// cause, and the result has its status and what the agent said until then.
func (r *Run) Wait(ctx context.Context) (Result, error) {
	if r.reloaded != nil {
		report := skills.Report(r.reloaded)
		return Result{Status: messages.RunStatus_RUN_STATUS_COMPLETED, Reply: report, Final: report}, nil
	}
	var (
		reply work.Reply
		end   *messages.RunEnded
	)
	for event, err := range r.events(ctx, true) {
		if err != nil {
			return Result{Reply: reply.Text(), Final: reply.Final()}, err
		}
		reply.Note(event)
		end = event.GetRunEnded()
	}
	result := Result{
		Status: end.GetStatus(), Reply: reply.Text(), Final: reply.Final(), StopReason: end.GetStopReason(),
		Files: end.GetFiles(), Spend: end.GetSpend(), JSON: end.GetResult(),
	}
	if end.GetCause() != nil {
		return result, end.GetCause()
	}
	return result, nil
}

// Stop ends this run alone, queued or not, and returns once it has ended.
func (r *Run) Stop(ctx context.Context) error {
	if r.id == 0 {
		return nil
	}
	return r.session.do(ctx, &messages.StopRequest{Session: r.session.id, Run: r.id})
}
