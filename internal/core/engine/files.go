package engine

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// turns gathers, from a log, the checkpoints round each run from the first on.
type turns struct {
	first uint64
	runs  []uint64
	turns []mail.Turn
	// open says that the last turn waits for its second checkpoint. A run in lacking cannot be undone.
	open    bool
	lacking []uint64
}

func (t *turns) note(e *messages.Event) {
	switch p := e.GetPayload().(type) {
	case *messages.Event_CheckpointTaken:
		id := p.CheckpointTaken.GetId()
		if last := len(t.turns) - 1; t.open {
			if t.turns[last].After, t.open = id, false; id == "" {
				t.lacking = append(t.lacking, t.runs[last])
			}
		}
		if run := p.CheckpointTaken.GetBeforeRun(); run >= t.first && id != "" {
			t.runs, t.turns, t.open = append(t.runs, run), append(t.turns, mail.Turn{Before: id}), true
		}
	case *messages.Event_PromptSent:
		if e.GetRun() >= t.first && !t.open {
			t.lacking = append(t.lacking, e.GetRun())
		}
	case *messages.Event_Rewound:
		if from := p.Rewound.GetRewind().GetRun(); p.Rewound.GetToCheckpoint() != "" {
			// What those runs changed is undone already.
			kept, _ := slices.BinarySearch(t.runs, from)
			t.runs, t.turns = t.runs[:kept], t.turns[:kept]
		}
	}
}

// events gives a session's log after an event, as far as a state has it.
func (e *Engine) events(ctx context.Context, now *state.State, after uint64) iter.Seq2[*messages.Event, error] {
	return func(yield func(*messages.Event, error) bool) {
		for page, err := range e.Watch(ctx, &messages.WatchRequest{Session: now.GetCreated().GetId(), After: after}) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, stored := range page {
				if stored.GetSeq() > now.GetSeq() || !yield(stored, nil) {
					return
				}
			}
		}
	}
}

func (e *Engine) rewind(ctx context.Context, id string, request *messages.RewindRequest) (*messages.RewindResponse, error) {
	view, err := e.inspect(ctx, id)
	if err != nil {
		return nil, err
	}
	prepared, err := RewindOf(view.State, e.events(ctx, view.State, 0), request)
	if err != nil {
		return unlessDone[*messages.RewindResponse](ctx, e, id, request.GetKey(), err)
	}
	return call[*messages.RewindResponse](ctx, e, id, prepared, mail.Caller{})
}

// RewindOf reads from a session's whole log what it was just before a run, and what has changed its files since.
func RewindOf(now *state.State, log iter.Seq2[*messages.Event, error], request *messages.RewindRequest) (*mail.Rewind, error) {
	name, run := now.GetCreated().GetName(), cmp.Or(request.GetRun(), now.GetLastRun())
	switch {
	case run == 0:
		return nil, fault.New(fault.NothingPending, "session %q has no run to rewind", name)
	case !now.KeepsFiles() && !request.GetKeepFiles():
		return nil, fault.New(fault.Invalid, "session %q takes no checkpoints, so its files cannot be taken back; rewind the conversation alone, by keeping the files (--keep-files)", name)
	}
	const foldAtOnce = 512
	var (
		then, page = state.New(), []*messages.Event(nil)
		found      = turns{first: run}
		prepared   = &mail.Rewind{Force: request.GetForce(), LastRun: now.GetLastRun()}
	)
	for stored, err := range log {
		switch {
		case err != nil:
			return nil, err
		case prepared.Rewound != nil:
			found.note(stored)
		case stored.GetRun() != run || stored.GetRunStarted() == nil:
			if page = append(page, stored); len(page) == foldAtOnce {
				then, page = then.With(page...), page[:0]
			}
		case state.TakenBack(now.GetRewinds(), stored):
			return nil, fault.New(fault.Invalid, "run %d of session %q is rewound already", run, name)
		default:
			if prepared.Rewound, err = then.With(page...).RewindTo(run); err != nil {
				return nil, fault.From(err, fault.Internal)
			}
		}
	}
	switch {
	case prepared.Rewound == nil:
		return nil, fault.New(fault.Invalid, "session %q has started no run %d; its history shows each run's id", name, run)
	case request.GetKeepFiles():
	case len(found.lacking) > 0:
		return nil, fault.New(fault.Invalid, "run %d has no checkpoint, so its files cannot be taken back; rewind the conversation alone, by keeping the files (--keep-files)", found.lacking[0])
	default:
		prepared.Turns = found.turns
	}
	return prepared, nil
}

func (e *Engine) diff(ctx context.Context, id string, request *messages.DiffRequest) (*messages.DiffResponse, error) {
	view, err := e.inspect(ctx, id)
	if err != nil {
		return nil, err
	}
	if !view.State.KeepsFiles() {
		return nil, fault.New(fault.Invalid, "session %q takes no checkpoints; make one with a worktree or with checkpoints", view.State.GetCreated().GetName())
	}
	fresh, err := call[*messages.CheckpointTaken](ctx, e, id, mail.TakeCheckpoint{}, mail.Caller{})
	if err == nil {
		view, err = e.inspect(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	turn := mail.Turn{Before: view.State.GetFiles().GetFirst()}
	if request.GetRun() != 0 {
		if turn, err = e.turnOf(ctx, view.State, request.GetRun()); err != nil {
			return nil, err
		}
	}
	if turn.After = cmp.Or(turn.After, fresh.GetId()); turn.Before == "" || turn.After == "" {
		return nil, fault.New(fault.Workspace, "no checkpoint could be taken: %s", fresh.GetProblem())
	}
	patch, err := e.deps.Disk.Patch(ctx, view.State, turn.Before, turn.After, request.GetStat())
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), fault.From(err, fault.Workspace))
	}
	return &messages.DiffResponse{Patch: patch}, nil
}

// turnOf returns the checkpoints round a run, or round a rewind.
func (e *Engine) turnOf(ctx context.Context, now *state.State, run uint64) (mail.Turn, error) {
	found := turns{first: run}
	for stored, err := range e.events(ctx, now, min(run, now.GetSeq()+1)-1) {
		if err != nil {
			return mail.Turn{}, err
		}
		if rewound := stored.GetRewound(); stored.GetSeq() == run && rewound.GetToCheckpoint() != "" {
			return mail.Turn{Before: rewound.GetFromCheckpoint(), After: rewound.GetToCheckpoint()}, nil
		}
		if found.note(stored); len(found.runs) > 0 && (found.runs[len(found.runs)-1] != run || !found.open) {
			break
		}
	}
	if len(found.runs) == 0 || found.runs[0] != run || slices.Contains(found.lacking, run) {
		return mail.Turn{}, fault.New(fault.Invalid, "session %q has no checkpoints of a run %d; its history shows each run's id", now.GetCreated().GetName(), run)
	}
	// A run that goes on by itself has a checkpoint after each of its turns.
	turns, _ := slices.BinarySearch(found.runs, run+1)
	return mail.Turn{Before: found.turns[0].Before, After: found.turns[turns-1].After}, nil
}

// locate decides how a new session's files are kept.
func (e *Engine) locate(ctx context.Context, created *messages.SessionCreated, wanted *messages.WorkspaceOptions) (err error) {
	switch {
	case wanted.GetBase() != "" && !wanted.GetWorktree():
		return fault.New(fault.Invalid, "a base is for a worktree; ask for one too")
	case !wanted.GetWorktree() && !wanted.GetCheckpoints() && !wanted.GetSandbox():
		return nil
	}
	if created.Workspace, err = e.deps.Disk.Locate(ctx, created, wanted); err != nil {
		return cmp.Or[error](ctx.Err(), fault.From(err, fault.Workspace))
	}
	return nil
}

// OptionsOf returns the request for a workspace like this one, on the same base.
func OptionsOf(w *messages.Workspace) *messages.WorkspaceOptions {
	return &messages.WorkspaceOptions{Worktree: w.GetWorktree() != nil, Base: w.GetWorktree().GetBase(), Checkpoints: w.GetCheckpoints(), Sandbox: w.GetSandbox()}
}

// filesThrough returns the event that holds the files as a run left them.
func (e *Engine) filesThrough(ctx context.Context, source *state.State, run uint64) (uint64, error) {
	for stored, err := range e.events(ctx, source, run) {
		if taken := stored.GetCheckpointTaken(); err != nil || taken != nil && max(taken.GetAfterRun(), taken.GetBeforeRun()) >= run && taken.GetBeforeRun() != run {
			return stored.GetSeq(), err
		}
	}
	return source.GetSeq(), nil
}
