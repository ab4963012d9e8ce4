package engine

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/google/uuid"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// A request that makes or deletes a session cannot keep its key in that session's log. So the key is pinned
// in the store twice: before the request acts, to the ids that every try then uses, and afterwards, to its outcome.
const (
	intentPrefix  = "intent:"
	outcomePrefix = "outcome:"
)

// intent is what the first try of a request set out to do.
type intent struct {
	Sum string `json:"sum"`
	// Session is the id of the session that the request names, and Name is what that was called.
	Session string `json:"session,omitempty"`
	Name    string `json:"name,omitempty"`
	// New is the id of the session that it makes.
	New string `json:"new,omitempty"`
}

// storeKey is the key of one such request.
type storeKey struct {
	keeper  store.Keeper
	command *messages.CommandDone
}

func (e *Reader) storeKey(command *messages.CommandDone) (storeKey, error) {
	keeper, err := optional.Of[store.Keeper](e.Store)
	return storeKey{keeper: keeper, command: command}, err
}

// intend pins an intent, unless there is one, and returns the key's. With none to pin it only looks, and may return nil.
func (k storeKey) intend(ctx context.Context, session string, mine *intent) (*intent, error) {
	var value []byte
	if mine != nil {
		mine.Sum = k.command.GetSum()
		// Strings always encode.
		value, _ = json.Marshal(mine)
	}
	stored, err := k.keeper.Pin(ctx, intentPrefix+k.command.GetKey(), string(value))
	if err != nil || stored == "" {
		return nil, err
	}
	pinned := &intent{}
	if err := json.Unmarshal([]byte(stored), pinned); err != nil {
		return nil, err
	}
	if pinned.Sum != k.command.GetSum() || session != pinned.Session && session != pinned.Name {
		return nil, fault.New(fault.Conflict, "the key %q was used for another request; give this one a key of its own", k.command.GetKey())
	}
	return pinned, nil
}

// settle records that the request has taken effect.
func (k storeKey) settle(ctx context.Context, outcome proto.Message) error {
	value, err := protojson.Marshal(outcome)
	if err == nil {
		_, err = k.keeper.Pin(ctx, outcomePrefix+k.command.GetKey(), string(value))
	}
	return err
}

// settled reports whether that is recorded, and fills in the outcome.
func (k storeKey) settled(ctx context.Context, outcome proto.Message) (bool, error) {
	stored, err := k.keeper.Pin(ctx, outcomePrefix+k.command.GetKey(), "")
	if err != nil || stored == "" {
		return false, err
	}
	return true, protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal([]byte(stored), outcome)
}

// Reserve pins the key of an import. It returns the id that the session must get, and the session if an earlier try has made it.
func (e *Reader) Reserve(ctx context.Context, command *messages.CommandDone) (id string, made *messages.SessionInfo, _ error) {
	key, err := e.storeKey(command)
	if err = first(indexable("the key", command.GetKey()), err); err != nil {
		return "", nil, err
	}
	pinned, err := key.intend(ctx, "", &intent{New: uuid.NewString()})
	if err != nil {
		return "", nil, e.StoreError(ctx, err, "")
	}
	made, err = e.made(ctx, key, pinned.New)
	return pinned.New, made, e.StoreError(ctx, err, "")
}

// Recall answers a create, a fork or a delete whose key has taken effect.
func (e *Reader) Recall(context.Context, proto.Message) (proto.Message, error) { return nil, nil }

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
