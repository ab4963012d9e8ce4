package agentruntime

import (
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Error is the type of every error from a runtime, but for a context's own.
// [errors.As] gives its code and, for a refused setting, the field, the value and what is offered.
// It keeps the text and the code of an error from a hook or a store, and does not wrap it.
type Error = messages.Failure

// Targets for [errors.Is]. Every other [messages.FailureCode] is one too.
const (
	ErrInvalid        = fault.Invalid
	ErrNotFound       = fault.NotFound
	ErrConflict       = fault.Conflict
	ErrBusy           = fault.Busy
	ErrLimit          = fault.Limit
	ErrSettingRefused = fault.SettingRefused
	ErrSessionReused  = fault.SessionReused
	ErrLoginNeeded    = fault.LoginNeeded
	ErrUsageLimit     = fault.UsageLimit
	ErrTimedOut       = fault.TimedOut
	ErrStopped        = fault.Stopped
	ErrClosed         = fault.Closed
	ErrUnavailable    = fault.Unavailable
	ErrWorkspace      = fault.Workspace
	ErrBudget         = fault.Budget
	ErrCheckFailed    = fault.CheckFailed
	ErrSchema         = fault.Schema
	ErrRefused        = fault.Refused
)

// ErrHostDied is the target for a run that an earlier host's death cut short. Such an error
// matches [ErrClosed] too, although this runtime is open and the session can go on.
var ErrHostDied error = &Error{Code: fault.Closed, HostDied: true, Message: "the host died"}
