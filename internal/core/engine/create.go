package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/permission"
	"github.com/agentruntime/agentruntime/internal/core/settings"
	"github.com/agentruntime/agentruntime/messages"
)

func (e *Engine) create(ctx context.Context, request *messages.CreateSessionRequest) (proto.Message, error) {
	info, err := e.makeOnce(ctx, mail.CommandOf(request), &intent{New: uuid.NewString()},
		func(ctx context.Context, id string, command *messages.CommandDone) (*messages.SessionInfo, error) {
			return e.createAs(ctx, id, command, request)
		})
	return &messages.CreateSessionResponse{Session: info}, err
}

func (e *Engine) createAs(ctx context.Context, id string, command *messages.CommandDone, request *messages.CreateSessionRequest) (*messages.SessionInfo, error) {
	created, wanted, err := e.planSession(ctx, request)
	if err != nil {
		return nil, err
	}
	created.Id, created.Command = id, command
	create := &mail.Create{Created: created}
	if request.GetAdopt() != "" {
		if create.Adopted, err = e.readConversation(ctx, request, created, wanted); err != nil {
			return nil, err
		}
	}
	return e.establish(ctx, request, wanted, create)
}

// planSession joins a request with its profile. The session lacks an id, and the workspace that it wants.
func (e *Engine) planSession(ctx context.Context, request *messages.CreateSessionRequest) (*messages.SessionCreated, *messages.WorkspaceOptions, error) {
	if err := checkFolders(request); err != nil {
		return nil, nil, err
	}
	target, err := e.deps.Host.Resolve(ctx, request.GetAgent(), request.GetProfile())
	if err != nil {
		return nil, nil, err
	}
	rules, err := permission.Merge(target.Rules, request.GetRules(), nil)
	if err != nil {
		return nil, nil, fault.From(err, fault.Invalid)
	}
	instructions := cmp.Or(request.GetInstructions(), target.Instructions)
	if err := validInstructions(instructions); err != nil {
		return nil, nil, err
	}
	timeout := request.GetRequestTimeout()
	if timeout.AsDuration() == 0 {
		timeout = nil
	}
	policy := cmp.Or(request.GetPermissions(), target.Permissions)
	servers := slices.Concat(target.MCPServers, request.GetMcpServers())
	slices.Sort(servers)
	wanted := cmp.Or(proto.CloneOf(target.Workspace), &messages.WorkspaceOptions{})
	proto.Merge(wanted, request.GetWorkspace())
	return &messages.SessionCreated{
		Name: request.GetName(), Cwd: request.GetCwd(), Labels: request.GetLabels(), Agent: target.Agent, Profile: target.Profile,
		Snapshot:    settings.Snapshot{}.Choose(settings.Merge(target.Config, request.GetConfig())).Proto(),
		Permissions: cmp.Or(policy, messages.PermissionPolicy_PERMISSION_POLICY_ASK), ChosenPermissions: policy != 0, Rules: rules,
		Questions: request.GetQuestions(), AdditionalDirectories: request.GetAdditionalDirectories(),
		Fallbacks: target.Fallbacks, McpServers: slices.Compact(servers),
		Instructions: instructions, Budget: request.GetBudget(), RequestTimeout: timeout, CarryOn: target.CarryOn, Delegates: target.Delegates,
	}, wanted, nil
}

// establish gives a new session, which has its id, its first list of skills, and creates it.
func (e *Engine) establish(ctx context.Context, request proto.Message, wanted *messages.WorkspaceOptions, create *mail.Create) (*messages.SessionInfo, error) {
	if err := e.checkName(ctx, create.Created.GetName(), create.Created.GetId()); err != nil {
		return nil, err
	}
	id, created, caller := create.Created.GetId(), create.Created, mail.CallerOf(request)
	created.Name = cmp.Or(created.GetName(), id)
	if err := e.locate(ctx, created, wanted); err != nil {
		return nil, err
	}
	source, err := e.deps.Host.Skills(ctx, created.GetId(), created.GetCwd(), caller)
	if err != nil {
		return nil, err
	}
	create.Skills = source.Scan().Briefs()
	return call[*messages.SessionInfo](ctx, e, id, create, caller)
}

// checkName refuses a name that is another session's id. The store would take it, and
// every command for the new session would then go to that one.
func (e *Engine) checkName(ctx context.Context, name, own string) error {
	if isID := uuid.Validate(name) == nil; !isID {
		return nil
	}
	switch found, err := e.Find(ctx, name); {
	case found.GetId() == own, errors.Is(err, fault.NotFound):
		return nil
	case err == nil:
		return fault.NameTaken(name)
	default:
		return err
	}
}
