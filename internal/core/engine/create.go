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
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func (e *Engine) create(ctx context.Context, request *messages.CreateSessionRequest) (proto.Message, error) {
	if err := checkFolders(request); err != nil {
		return nil, err
	}
	target, err := e.deps.Host.Resolve(ctx, request.GetAgent(), request.GetProfile())
	if err != nil {
		return nil, err
	}
	rules, err := permission.Merge(target.Rules, request.GetRules(), nil)
	if err != nil {
		return nil, fault.From(err, fault.Invalid)
	}
	policy := cmp.Or(request.GetPermissions(), target.Permissions)
	servers := slices.Concat(target.MCPServers, request.GetMcpServers())
	slices.Sort(servers)
	wanted := cmp.Or(proto.CloneOf(target.Workspace), &messages.WorkspaceOptions{})
	proto.Merge(wanted, request.GetWorkspace())
	info, err := e.establish(ctx, request, wanted, &mail.Create{Created: &messages.SessionCreated{
		Name: request.GetName(), Cwd: request.GetCwd(), Labels: request.GetLabels(), Agent: target.Agent, Profile: target.Profile,
		Snapshot:    settings.Snapshot{}.Choose(settings.Merge(target.Config, request.GetConfig())).Proto(),
		Permissions: cmp.Or(policy, messages.PermissionPolicy_PERMISSION_POLICY_ASK), ChosenPermissions: policy != 0, Rules: rules,
		Questions: request.GetQuestions(), AdditionalDirectories: request.GetAdditionalDirectories(),
		Fallbacks: target.Fallbacks, McpServers: slices.Compact(servers),
	}})
	return &messages.CreateSessionResponse{Session: info}, err
}

// establish gives a new session its id and its first list of skills, and creates it.
func (e *Engine) establish(ctx context.Context, request proto.Message, wanted *messages.WorkspaceOptions, create *mail.Create) (*messages.SessionInfo, error) {
	if err := e.checkName(ctx, create.Created.GetName()); err != nil {
		return nil, err
	}
	id, created, caller := uuid.NewString(), create.Created, mail.CallerOf(request)
	created.Id, created.Name = id, cmp.Or(created.GetName(), id)
	if err := e.locate(ctx, created, wanted); err != nil {
		return nil, err
	}
	source, err := e.deps.Host.Skills(ctx, created.GetCwd(), caller)
	if err != nil {
		return nil, err
	}
	create.Skills = source.Scan().Briefs()
	return call[*messages.SessionInfo](ctx, e, id, create, caller)
}

// checkName refuses a name that is a session's id. The store would take it, and
// every command for the new session would then go to that one.
func (e *Engine) checkName(ctx context.Context, name string) error {
	if isID := uuid.Validate(name) == nil; !isID {
		return nil
	}
	switch _, err := e.Find(ctx, name); {
	case err == nil:
		return fault.NameTaken(name)
	case errors.Is(err, fault.NotFound):
		return nil
	default:
		return err
	}
}

// Import stores the whole log of a new session, in one commit.
func (e *Engine) Import(ctx context.Context, id string, log []*messages.Event) error {
	_, err := call[*messages.SessionInfo](ctx, e, id, mail.Import{Events: log}, mail.Caller{})
	return err
}

func (e *Engine) fork(ctx context.Context, id string, request *messages.ForkRequest) (*messages.SessionInfo, error) {
	view, err := e.inspect(ctx, id)
	worktree := view.State.GetCreated().GetWorkspace().GetWorktree()
	if err == nil && worktree != nil {
		// This also closes a run that was stopped, so that the fork has its files.
		if _, err = call[*messages.CheckpointTaken](ctx, e, id, mail.TakeCheckpoint{}, mail.Caller{}); err == nil {
			view, err = e.inspect(ctx, id)
		}
	}
	if err != nil {
		return nil, err
	}
	source := view.State
	create := ForkOf(source, request.GetName())
	if run := request.GetRun(); run != 0 {
		create.Run = run
		if create.Through, err = e.endOf(ctx, source, run); err == nil && worktree != nil {
			create.FilesThrough, err = e.filesThrough(ctx, source, run)
		}
		if err != nil {
			return nil, err
		}
	}
	created := create.Created
	if cwd := request.GetCwd(); cwd != "" {
		if err := CheckFolder(cwd); err != nil {
			return nil, err
		}
		created.Cwd, created.AdditionalDirectories = cwd, nil
	}
	proto.Merge(created, &messages.SessionCreated{Labels: request.GetLabels()})
	return e.establish(ctx, request, OptionsOf(created.GetWorkspace()), create)
}

// ForkOf returns the request for a fork of all the runs that have ended. It lacks only an id.
func ForkOf(source *state.State, name string) *mail.Create {
	created := proto.CloneOf(source.GetCreated())
	created.Name, created.Agent, created.Profile = name, source.GetAgent(), source.Current().GetProfile()
	created.Snapshot = proto.CloneOf(source.Current().GetSnapshot())
	created.Permissions, created.Fallbacks = source.GetPermissions(), slices.Clone(source.GetFallbacks())
	created.ChosenPermissions, created.Rules = source.GetChosenPermissions(), proto.CloneOf(source.GetRules())
	create := &mail.Create{Created: created, Source: source.GetCreated().GetId(), Run: source.GetLastRun(), Through: source.GetSeq(), Rewinds: source.GetRewinds()}
	if created.GetWorkspace().GetWorktree() != nil {
		create.FilesThrough = source.GetSeq()
	}
	if id := source.Current().GetNative().GetId(); id != "" {
		create.NativeIDs = []string{id}
	}
	create.NativeIDs = slices.Concat(source.Current().GetRetired(), create.NativeIDs)
	return create
}

// endOf returns the last event of a run that a fork may end with.
func (e *Engine) endOf(ctx context.Context, source *state.State, run uint64) (end uint64, err error) {
	if slices.ContainsFunc(source.Info().GetRuns(), func(r *messages.RunInfo) bool { return r.GetId() == run }) {
		return 0, fault.New(fault.Busy, "run %d has not ended; wait for it, or fork at an earlier run", run)
	}
	started := false
	for events, err := range e.Watch(ctx, &messages.WatchRequest{Session: source.GetCreated().GetId(), Run: run}) {
		if err != nil {
			return 0, err
		}
		for _, event := range events {
			if state.TakenBack(source.GetRewinds(), event) {
				return 0, fault.New(fault.Invalid, "run %d was rewound; fork at one that was not", run)
			}
			started, end = started || event.GetRunStarted() != nil, event.GetSeq()
		}
	}
	if !started {
		return 0, fault.New(fault.Invalid, "run %d never started; fork at one that did", run)
	}
	return end, nil
}
