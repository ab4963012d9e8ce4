package engine

import (
	"context"
	"errors"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// makeFunc makes the session with this id. The command is nil if the request has no key.
type makeFunc func(ctx context.Context, id string, command *messages.CommandDone) (*messages.SessionInfo, error)

// makeOnce makes one session for a key, however many tries there are. All give it the same id, so the
// store rejects any but the first, and one that fails leaves the id free for the next.
func (e *Engine) makeOnce(ctx context.Context, command *messages.CommandDone, mine *intent, act makeFunc) (*messages.SessionInfo, error) {
	if command == nil {
		return act(ctx, mine.New, nil)
	}
	key, err := e.storeKey(command)
	if err != nil {
		return nil, err
	}
	pinned, err := key.intend(ctx, mine)
	if err != nil {
		return nil, e.StoreError(ctx, err, "")
	}
	return together(ctx, &e.Reader, command.GetKey(), func(ctx context.Context) (info *messages.SessionInfo, err error) {
		err = e.deps.Try(func() error {
			if info, err = e.tryMaking(ctx, key, pinned.New, act); errors.Is(err, fault.NotFound) {
				// The call may have reached the actor of a failed try as that was leaving.
				info, err = e.tryMaking(ctx, key, pinned.New, act)
			}
			return err
		})
		return info, err
	})
}

func (e *Engine) tryMaking(ctx context.Context, key storeKey, id string, act makeFunc) (*messages.SessionInfo, error) {
	info, err := e.made(ctx, key, id)
	if info != nil || err != nil {
		return info, err
	}
	if info, err = act(ctx, id, key.command); err == nil {
		return info, key.settle(ctx, &messages.SessionInfo{Id: id})
	}
	// A try on another node may have come first.
	if other, _ := e.made(ctx, key, id); other != nil {
		return other, nil
	}
	return nil, err
}

// together has all who ask under one name at the same time share one call. That goes
// on if they stop waiting, since the actors do, and its outcome must be recorded.
func together[R proto.Message](ctx context.Context, e *Reader, name string, do func(context.Context) (R, error)) (none R, _ error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	results := e.keyed.DoChan(name, func() (any, error) {
		open, cancel := e.whileOpen(context.WithoutCancel(ctx))
		defer cancel()
		response, err := do(open)
		if err != nil && open.Err() != nil {
			return nil, fault.RuntimeClosed()
		}
		return response, e.StoreError(open, err, "")
	})
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case result := <-results:
		if result.Err != nil {
			return none, result.Err
		}
		return proto.CloneOf(result.Val.(R)), nil
	}
}

// Reserve pins the key of an import. It returns the id that the session must get, and the session if an earlier try has made it.
func (e *Reader) Reserve(ctx context.Context, command *messages.CommandDone) (id string, made *messages.SessionInfo, _ error) {
	key, err := e.storeKey(command)
	if err = first(indexable("the key", command.GetKey()), err); err != nil {
		return "", nil, err
	}
	pinned, err := key.intend(ctx, &intent{New: uuid.NewString()})
	if err != nil {
		return "", nil, e.StoreError(ctx, err, "")
	}
	made, err = e.made(ctx, key, pinned.New)
	return pinned.New, made, e.StoreError(ctx, err, "")
}

// made returns the session that a try has made, or nil if none has. It waits for a creation in progress.
func (e *Reader) made(ctx context.Context, key storeKey, id string) (*messages.SessionInfo, error) {
	settled, err := key.settled(ctx, &messages.SessionInfo{})
	if err == nil && !settled {
		if err = e.established(ctx, id); errors.Is(err, fault.NotFound) {
			return nil, nil
		} else if err == nil {
			err = key.settle(ctx, &messages.SessionInfo{Id: id})
		}
	}
	if err != nil {
		return nil, err
	}
	info, err := e.Find(ctx, id)
	if errors.Is(err, fault.NotFound) {
		return nil, fault.New(fault.NotFound, "the session that the key %q made has been deleted; use another key to make a new one", key.command.GetKey())
	}
	return info, err
}

// established waits until a session's creation has succeeded. One that fails, or that a crash cut short, is removed.
func (e *Reader) established(ctx context.Context, id string) error {
	if _, err := e.Find(ctx, id); err != nil {
		return err
	}
	w := &waiter{Reader: e}
	return e.StoreError(ctx, w.follow(ctx, id, 0, func(e *messages.Event) bool {
		return e.GetExecutionReady() == nil && e.GetSessionForked() == nil && e.GetSessionImported() == nil
	}), id)
}
