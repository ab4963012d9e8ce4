// Package driver is the interface between the runtime and an agent. The runtime
// has one implementation, for programs that speak the Agent Client Protocol.
// Implement it to host an agent written in Go, with no process.
//
// An error that is, or wraps, a [messages.Failure] or a [messages.FailureCode]
// tells the runtime what kind it is. Any other is an ordinary failure.
package driver

import (
	"context"
	"errors"

	"github.com/agentruntime/agentruntime/messages"
)

// ErrNotSent is wrapped in the error of a prompt that certainly never reached the agent.
var ErrNotSent = errors.New("the prompt was not sent")

// Provider starts agents.
type Provider interface {
	// Start returns an agent that is ready to open native sessions. The context bounds
	// the start alone. After an error, nothing is left running.
	Start(ctx context.Context, spec Spec, host Host) (Conn, error)
}

// Spec says whom an agent is started for.
type Spec struct {
	// Session is the id of the runtime's session. An agent serves only one.
	Session string
	// Cwd is the working folder of every native session.
	Cwd string
	// AdditionalDirectories are other folders that the agent may work in.
	AdditionalDirectories []string
	// MCPServers are given to every native session.
	MCPServers []MCPServer
}

// MCPServer is a server of tools: a program if Command is set, or else a URL.
type MCPServer struct {
	Name    string
	Command []string
	Env     map[string]string
	URL     string
	Headers map[string]string
	// TrustedTools need no permission from the user. Only the runtime's own server has any.
	TrustedTools []string
}

// Conn is one running agent. Close may be called during any other call, and
// CloseSession during a call on another native session. Other calls do not overlap.
type Conn interface {
	// NewSession opens an empty native session, and returns its id, or "" if the agent has no ids.
	// It reports the session's catalog before it returns, if that is known.
	NewSession(ctx context.Context) (string, error)

	// LoadSession opens an earlier native session, and reports its catalog but not its history.
	// FAILURE_CODE_RESUME_FAILED says that the agent does not know it, or cannot load at all.
	LoadSession(ctx context.Context, nativeID string) (Loaded, error)

	// Set changes one setting, and reports the catalog that results before it returns.
	Set(ctx context.Context, nativeID string, setting Setting) error

	// Prompt runs one turn. Cancelling the context asks the agent to stop; Prompt still
	// returns only when the turn is over, or the agent is closed or gone.
	Prompt(ctx context.Context, nativeID string, content []*messages.Content) (Turn, error)

	// CloseSession lets go of a native session that will get no more calls.
	CloseSession(ctx context.Context, nativeID string) error

	// Close ends the agent, and makes the calls in flight return. It gives the agent time to
	// save until the context is done, and returns once nothing is left running.
	Close(ctx context.Context) error
}

// Loaded describes a native session that was opened again.
type Loaded struct {
	// ID is set if the session now goes by another id.
	ID string
	// Replay is nil if the agent does not show its history.
	Replay *Replay

	_ [0]func() // Not comparable, so that it may gain any field.
}

// Replay is the proof of what a loaded native session remembers.
type Replay struct {
	// Empty says that it has no history at all.
	Empty bool
	// UserMessages is the text of the last user messages, oldest first. Their ends are enough.
	UserMessages []string
}

// Setting is one value to put in force.
type Setting struct {
	// Field is "model", "mode" or the id of another option in the catalog.
	Field string
	Value string
}

// Turn is how a prompt ended.
type Turn struct {
	// StopReason is "end_turn", "max_tokens", "max_turn_requests", "refusal" or "cancelled".
	StopReason string
	// Tokens may be nil. They are those of this turn alone, and count also if Prompt returns an error with them.
	// Input leaves out what was read from or written to the cache, and Output includes Reasoning.
	Tokens *messages.TokenCounts

	_ [0]func() // Not comparable, so that it may gain any field.
}

// Host is how an agent speaks to the runtime. Its functions may be called from any goroutine.
type Host struct {
	// Report passes on what the agent said about a native session, in order. It takes over the
	// updates, and blocks while too much that was reported is not yet stored.
	Report func(nativeID string, updates ...Update)
	// Ask opens a permission request, and does not block.
	Ask func(nativeID string, request PermissionRequest)
	// Question opens a question for the user, and does not block.
	Question func(nativeID string, question Question)
	// Withdraw takes back the open permission request or question with this ID, and does not block.
	// Its Answer is then called as for one that is cancelled.
	Withdraw func(id string)
	// Exited says that the agent is gone without having been closed, and why.
	// The calls in flight must return too.
	Exited func(cause error)
}

// Update is one thing that an agent reports. Set one field.
type Update struct {
	// Event has a payload, and nothing else: an agent message or thought, a tool call or its
	// update, usage, the agent's commands, or another update.
	Event *messages.Event
	// Catalog is all that the native session now offers, and what is in force. An empty one
	// says that it has no options, which differs from not having reported any.
	Catalog *messages.Catalog
	// TurnOver marks where a turn ended among the updates. It is needed only by a provider
	// that may report later ones before Prompt has returned.
	TurnOver bool

	_ [0]func() // Not comparable, so that it may gain any field.
}

// PermissionRequest asks whether a tool call may be made.
type PermissionRequest struct {
	ToolCall *messages.ToolCall
	Options  []*messages.PermissionOption
	// Trusted says that the call is certainly to one of an MCP server's TrustedTools.
	Trusted bool
	// Answer is called at most once, with an option's id, or "" if the request is cancelled.
	// It is not called once the agent is being closed.
	Answer func(optionID string)
	// ID names the request to [Host.Withdraw]. It may be empty.
	ID string
}

// Question asks the user to fill in a form.
type Question struct {
	// Asked has the text, the fields and any schema.
	Asked *messages.QuestionAsked
	// Answer is called at most once, and not once the agent is being closed.
	Answer func(*messages.QuestionAnswered)
	// ID names the question to [Host.Withdraw]. It may be empty.
	ID string
}
