// Package fault makes and converts the runtime's one error type.
package fault

import (
	"errors"
	"fmt"
	"strings"

	"github.com/agentruntime/agentruntime/messages"
)

// Short names for the failure codes.
const (
	Invalid          = messages.FailureCode_FAILURE_CODE_INVALID
	NotFound         = messages.FailureCode_FAILURE_CODE_NOT_FOUND
	Conflict         = messages.FailureCode_FAILURE_CODE_CONFLICT
	Busy             = messages.FailureCode_FAILURE_CODE_BUSY
	NothingPending   = messages.FailureCode_FAILURE_CODE_NOTHING_PENDING
	Limit            = messages.FailureCode_FAILURE_CODE_LIMIT
	SettingRefused   = messages.FailureCode_FAILURE_CODE_SETTING_REFUSED
	LaunchFailed     = messages.FailureCode_FAILURE_CODE_LAUNCH_FAILED
	AgentExited      = messages.FailureCode_FAILURE_CODE_AGENT_EXITED
	AgentError       = messages.FailureCode_FAILURE_CODE_AGENT_ERROR
	Protocol         = messages.FailureCode_FAILURE_CODE_PROTOCOL
	SessionReused    = messages.FailureCode_FAILURE_CODE_SESSION_REUSED
	ResumeFailed     = messages.FailureCode_FAILURE_CODE_RESUME_FAILED
	AgentUnavailable = messages.FailureCode_FAILURE_CODE_AGENT_UNAVAILABLE
	ContextExhausted = messages.FailureCode_FAILURE_CODE_CONTEXT_EXHAUSTED
	UsageLimit       = messages.FailureCode_FAILURE_CODE_USAGE_LIMIT
	LoginNeeded      = messages.FailureCode_FAILURE_CODE_LOGIN_NEEDED
	TimedOut         = messages.FailureCode_FAILURE_CODE_TIMED_OUT
	Stopped          = messages.FailureCode_FAILURE_CODE_STOPPED
	Closed           = messages.FailureCode_FAILURE_CODE_CLOSED
	Store            = messages.FailureCode_FAILURE_CODE_STORE
	Internal         = messages.FailureCode_FAILURE_CODE_INTERNAL
	Unauthenticated  = messages.FailureCode_FAILURE_CODE_UNAUTHENTICATED
	Forbidden        = messages.FailureCode_FAILURE_CODE_FORBIDDEN
	Unavailable      = messages.FailureCode_FAILURE_CODE_UNAVAILABLE
	Workspace        = messages.FailureCode_FAILURE_CODE_WORKSPACE
	Budget           = messages.FailureCode_FAILURE_CODE_BUDGET
	CheckFailed      = messages.FailureCode_FAILURE_CODE_CHECK_FAILED
	Schema           = messages.FailureCode_FAILURE_CODE_SCHEMA
	Refused          = messages.FailureCode_FAILURE_CODE_REFUSED
)

// New returns a failure whose message is valid UTF-8, so that it can be stored.
func New(code messages.FailureCode, format string, args ...any) *messages.Failure {
	return &messages.Failure{Code: code, Message: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")}
}

// From converts any error. One that holds no failure or code gets the fallback code.
func From(err error, fallback messages.FailureCode) *messages.Failure {
	if err == nil {
		return nil
	}
	if OutOfDescriptors(err) {
		return NoDescriptors(fallback)
	}
	if inner, ok := errors.AsType[*messages.Failure](err); ok {
		return Reword(inner, "%s", err.Error())
	}
	if code, ok := errors.AsType[messages.FailureCode](err); ok {
		fallback = code
	}
	return New(fallback, "%s", err.Error())
}

// Reword returns the failure with another message, which usually quotes the old one.
func Reword(failure *messages.Failure, format string, args ...any) *messages.Failure {
	reworded := New(failure.GetCode(), format, args...)
	reworded.Setting, reworded.ServiceFault = failure.GetSetting(), failure.GetServiceFault()
	reworded.RetryTime, reworded.HostDied = failure.GetRetryTime(), failure.GetHostDied()
	return reworded
}

// StderrFollows joins how an agent exited to the last lines that it wrote.
const StderrFollows = "; its last lines of stderr:\n"

// Brief returns the first line of a failure's message, for where the details would be in the way.
func Brief(failure *messages.Failure) string {
	text, _, _ := strings.Cut(failure.GetMessage(), StderrFollows)
	text, _, _ = strings.Cut(text, "\n")
	return text
}

// NoSession is the failure for a name or id that matches nothing.
func NoSession(name string) *messages.Failure {
	return New(NotFound, "there is no session %q; list the sessions to see their names", name)
}

// NameTaken is the failure for a new session whose name is another's.
func NameTaken(name string) *messages.Failure {
	return New(Conflict, "there is a session %q already; choose another name, or delete that one", name)
}

// NoRun is the failure for a number that is not the id of one of a session's runs.
func NoRun(session string, run uint64) *messages.Failure {
	return New(Invalid, "session %q has no run %d; its history shows each run's id", session, run)
}

// NoRequest is the failure for a message that is not one of the API's requests.
func NoRequest(message any) *messages.Failure {
	return New(Invalid, "%T is not a request that a runtime carries out", message)
}

// RuntimeClosed is the failure for work that the runtime's closing refuses or cuts short.
func RuntimeClosed() *messages.Failure {
	return New(Closed, "the runtime was shut down; what was stored is kept, and queued runs go on when it starts again")
}

// InStore is the failure for an error of the store.
// A cluster's store says itself that a session has moved.
func InStore(err error) *messages.Failure {
	if Moved(err) {
		return From(err, Store)
	}
	return New(Store, "the store failed: %v", err)
}

// Moved reports whether an error may mean only that another node now serves the session.
func Moved(err error) bool { return errors.Is(err, Closed) || errors.Is(err, Unavailable) }

// OfService reports whether a failure is the model's service's: a login, a usage limit or an outage.
func OfService(cause *messages.Failure) bool {
	return cause.GetCode() == LoginNeeded || cause.GetCode() == UsageLimit || cause.GetServiceFault()
}

// Gist is what stays the same when a failure comes again: its kind, and of an agent's own error the words that hold no digit.
func Gist(cause *messages.Failure) string {
	const mostWords = 40
	words := []string{cause.GetCode().Error()}
	for word := range strings.FieldsSeq(cause.GetMessage()) {
		if cause.GetCode() == AgentError && len(words) <= mostWords && len(word) <= 64 && !strings.ContainsAny(word, "0123456789") {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

// HasWords reports whether a gist holds more than the kind of its failure.
func HasWords(gist string) bool { return strings.HasPrefix(gist, AgentError.Error()+" ") }
