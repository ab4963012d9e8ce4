package engine

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

func (e *Engine) fork(ctx context.Context, source *messages.SessionInfo, request *messages.ForkRequest) (proto.Message, error) {
	info, err := e.makeOnce(ctx, mail.CommandOf(request), &intent{Session: source.GetId(), Name: digest(source.GetName()), New: uuid.NewString()},
		func(ctx context.Context, id string, command *messages.CommandDone) (*messages.SessionInfo, error) {
			create, err := e.planFork(ctx, source.GetId(), request)
			if err != nil {
				return nil, err
			}
			create.Created.Id, create.Created.Command = id, command
			return e.establish(ctx, request, OptionsOf(create.Created.GetWorkspace()), create)
		})
	return &messages.ForkResponse{Session: info}, err
}

func (e *Engine) planFork(ctx context.Context, id string, request *messages.ForkRequest) (*mail.Create, error) {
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
	return create, nil
}

// ForkOf returns the request for a fork of all the runs that have ended. It lacks only an id.
func ForkOf(source *state.State, name string) *mail.Create {
	created := proto.CloneOf(source.GetCreated())
	created.Name, created.Agent, created.Profile = name, source.GetAgent(), source.Current().GetProfile()
	created.Parent, created.Command = nil, nil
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
