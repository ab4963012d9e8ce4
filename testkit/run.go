package testkit

import (
	"errors"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/messages"
)

// Run is a run whose end a test can require. It follows its session through a crash.
type Run struct {
	session *Session
	id      uint64
	cause   *agentruntime.Error
}

// ID returns the run's id.
func (r *Run) ID() uint64 { return r.id }

// RequireCompleted waits for the run to complete, and returns its reply.
func (r *Run) RequireCompleted() string {
	r.session.kit.t.Helper()
	return r.require(messages.RunStatus_RUN_STATUS_COMPLETED, 0)
}

// RequireFailed waits for the run to fail with this code.
func (r *Run) RequireFailed(code messages.FailureCode) *Run {
	r.session.kit.t.Helper()
	r.require(messages.RunStatus_RUN_STATUS_FAILED, code)
	return r
}

// RequireInterrupted waits for the run to be interrupted.
func (r *Run) RequireInterrupted() *Run {
	r.session.kit.t.Helper()
	r.require(messages.RunStatus_RUN_STATUS_INTERRUPTED, 0)
	return r
}

// RequireCancelled waits for the run to be cancelled in the queue.
func (r *Run) RequireCancelled() *Run {
	r.session.kit.t.Helper()
	r.require(messages.RunStatus_RUN_STATUS_CANCELLED, 0)
	return r
}

// Cause returns why the run did not complete, once its end has been required.
func (r *Run) Cause() *agentruntime.Error { return r.cause }

func (r *Run) require(status messages.RunStatus, code messages.FailureCode) string {
	s := r.session
	s.kit.t.Helper()
	result, err := s.Run(r.id).Wait(s.kit.Context())
	cause, _ := errors.AsType[*agentruntime.Error](err)
	if result.Status != status || code != 0 && cause.GetCode() != code {
		s.kit.t.Fatalf("run %d: expected %s (%s), got %s (%s): %v\n%s",
			r.id, status, code.String(), result.Status, cause.GetCode().String(), err, describeLog(s.log(), 0))
	}
	r.cause = cause
	return result.Reply
}
