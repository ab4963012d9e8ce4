package agentruntime

import (
	"context"
	"path/filepath"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// SessionOptions describes a new session. Agent or Profile is required.
type SessionOptions struct {
	// Name is any printable text that no other session has. By default it is the session's id.
	Name    string
	Agent   string
	Profile string
	// Cwd is the agent's working folder. By default it is the host's.
	Cwd string
	// Labels are for [Runtime.List], and for the hooks and tools.
	Labels map[string]string
	// Model, Mode and Options win over the profile's. What is left unset is stored from the agent.
	Model       string
	Mode        string
	Options     map[string]string
	Permissions Policy
	// Allow and Deny are patterns of commands, paths and MCP tools, which answer requests before the policy does.
	Allow, Deny []string
	// Questions lets the agent's questions wait for [Session.Answer]. By default each is declined, with a notice.
	Questions bool
	// AdditionalDirectories are absolute paths that the agent may work in, besides Cwd.
	AdditionalDirectories []string
	// Workspace asks for a worktree, checkpoints or a sandbox, beside what the profile does.
	Workspace Workspace
	// MCPServers names servers from the configuration.
	MCPServers []string
	// Instructions are standing instructions, in place of the profile's. Each native session
	// gets them once, as its system prompt if the agent offers that.
	Instructions string
	// BudgetTokens and BudgetCost bound the session's spend. Zero is no bound.
	// Once one is reached, runs fail with [ErrBudget] until it is raised.
	BudgetTokens uint64
	BudgetCost   float64
	// RequestTimeout denies a permission request, and declines a question, that has had no answer for this long.
	RequestTimeout time.Duration
}

// NewSession starts the agent and applies the settings. If that fails, no session is left.
func (rt *Runtime) NewSession(ctx context.Context, options SessionOptions) (*Session, error) {
	return rt.create(ctx, options, "")
}

func (rt *Runtime) create(ctx context.Context, options SessionOptions, adopt string) (*Session, error) {
	request, err := options.request()
	if err != nil {
		return nil, err
	}
	request.Adopt = adopt
	response, err := ask[*messages.CreateSessionResponse](ctx, rt, request)
	return rt.handle(response.GetSession(), err)
}

func (options SessionOptions) request() (*messages.CreateSessionRequest, error) {
	cwd, err := filepath.Abs(options.Cwd)
	if err != nil {
		return nil, fault.New(fault.Invalid, "the working folder cannot be found: %v", err)
	}
	var questions messages.QuestionPolicy
	if options.Questions {
		questions = messages.QuestionPolicy_QUESTION_POLICY_ASK
	}
	return &messages.CreateSessionRequest{
		Name: options.Name, Agent: options.Agent, Profile: options.Profile, Cwd: cwd, Labels: options.Labels,
		Config:      &messages.Settings{Model: options.Model, Mode: options.Mode, Options: options.Options},
		Permissions: options.Permissions, McpServers: options.MCPServers, AdditionalDirectories: options.AdditionalDirectories,
		Rules: &messages.PermissionRules{Allow: options.Allow, Deny: options.Deny}, Questions: questions, Workspace: options.Workspace.options(),
		Instructions: options.Instructions, RequestTimeout: durationOf(unlessZero(options.RequestTimeout)),
		Budget: budgetOf(unlessZero(options.BudgetTokens), unlessZero(options.BudgetCost)),
	}, nil
}
