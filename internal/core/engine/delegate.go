package engine

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/limits"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

const (
	taskBytes = 1 << 20
	// A child's name begins with at most so many characters of its parent's, and of its profile's.
	nameRunes = 24
)

// Delegate has a session's run give a task to a new child. It returns once that is stored.
func (e *Engine) Delegate(ctx context.Context, session, profile, task string) (*messages.Child, error) {
	view, err := e.inspect(ctx, session)
	if err != nil {
		return nil, err
	}
	parent := view.State
	switch allowed := parent.GetCreated().GetDelegates(); {
	case !slices.Contains(allowed, profile):
		return nil, fault.New(fault.Invalid, "this session may not delegate to %q; its profiles are: %s", profile, strings.Join(allowed, ", "))
	case strings.TrimSpace(task) == "" || !utf8.ValidString(task):
		return nil, fault.New(fault.Invalid, "the task has no text; the child is given nothing else")
	case len(task) > min(taskBytes, e.Limits.PromptBytes):
		return nil, fault.New(fault.Limit, "the task is over the limit of %s; put the rest in a file", limits.Size(min(taskBytes, e.Limits.PromptBytes)))
	case int(parent.GetCreated().GetParent().GetDepth()) >= e.Limits.Depth:
		return nil, fault.New(fault.Limit, "delegation is at its limit of %d levels; do this task yourself", e.Limits.Depth)
	}
	target, err := e.deps.Host.Resolve(ctx, "", profile)
	if err != nil {
		return nil, err
	}
	created, wanted := ChildOf(parent, target, uuid.NewString())
	if err := e.locate(ctx, created, wanted); err != nil {
		return nil, err
	}
	request := mail.Delegate{Run: parent.GetRun().GetId(), Attempt: parent.GetRun().GetAttempt(), Started: &messages.ChildStarted{Session: created, Task: task}}
	return call[*messages.Child](ctx, e, session, request, mail.Caller{})
}

// ChildOf returns a child that may do no more than its parent, and the workspace that it needs.
func ChildOf(parent *state.State, target *mail.Target, id string) (*messages.SessionCreated, *messages.WorkspaceOptions) {
	from := parent.GetCreated()
	policy, rules := cmp.Or(target.Permissions, parent.GetPermissions()), cmp.Or(proto.CloneOf(target.Rules), &messages.PermissionRules{})
	if target.Permissions == 0 && len(rules.GetAllow()) == 0 {
		rules.Allow = parent.GetRules().GetAllow()
	}
	policy, rules = permission.Within(policy, rules, parent.GetPermissions(), parent.GetRules())
	wanted := cmp.Or(proto.CloneOf(target.Workspace), &messages.WorkspaceOptions{})
	wanted.Sandbox = wanted.GetSandbox() || from.GetWorkspace().GetSandbox()
	start := func(text string) string { return string([]rune(text)[:min(nameRunes, utf8.RuneCountInString(text))]) }
	created := &messages.SessionCreated{
		Id: id, Name: start(from.GetName()) + "-" + start(target.Profile) + "-" + id[max(0, len(id)-8):], Cwd: parent.Cwd(), Labels: from.GetLabels(),
		Agent: target.Agent, Profile: target.Profile, Snapshot: settings.Snapshot{}.Choose(target.Config).Proto(),
		Permissions: policy, ChosenPermissions: parent.GetChosenPermissions() || target.Permissions != 0, Rules: rules,
		Questions: from.GetQuestions(), RequestTimeout: from.GetRequestTimeout(), Fallbacks: target.Fallbacks, McpServers: target.MCPServers,
		Instructions: target.Instructions, CarryOn: target.CarryOn || parent.GetRun().CarriesOn(), Delegates: target.Delegates,
		Parent: &messages.Parent{Id: from.GetId(), Depth: from.GetParent().GetDepth() + 1},
	}
	if !wanted.GetWorktree() {
		created.AdditionalDirectories = from.GetAdditionalDirectories()
	}
	return proto.CloneOf(created), wanted
}

// Children returns a session's children, oldest first.
func (e *Engine) Children(ctx context.Context, session string) ([]*messages.Child, error) {
	view, err := e.inspect(ctx, session)
	if err != nil {
		return nil, err
	}
	return view.State.Info().GetChildren(), nil
}

// CancelChild has a child stopped. Its parent is then told how it ended, like any other.
func (e *Engine) CancelChild(ctx context.Context, session, idOrName string) error {
	_, err := call[*messages.Child](ctx, e, session, mail.CancelChild{IDOrName: idOrName}, mail.Caller{})
	return err
}
