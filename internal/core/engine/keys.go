package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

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
	// Session is the id of the session that the request names, and Name a digest of what that was called.
	Session string `json:"session,omitempty"`
	Name    string `json:"name,omitempty"`
	// New is the id of the session that it makes.
	New string `json:"new,omitempty"`
}

// digest stands for a name, since a pin is kept when its session is deleted.
func digest(name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(name))) }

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
func (k storeKey) intend(ctx context.Context, mine *intent) (*intent, error) {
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
	if pinned.Sum != k.command.GetSum() || mine != nil && mine.Session != pinned.Session {
		return nil, k.conflict()
	}
	return pinned, nil
}

func (k storeKey) conflict() error {
	return fault.New(fault.Conflict, "the key %q was used for another request; give this one a key of its own", k.command.GetKey())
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
