package adoption

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// Two sessions on one native session would each miss the other's turns, so a conversation has one holder.

const page = 1000

// Taken is the failure for a conversation that has one. It names no session, as that may be another tenant's.
func Taken(nativeID string) *messages.Failure {
	return fault.New(fault.Conflict, "the conversation %q belongs to a session already; go on in that one, or fork it", nativeID)
}

// Held returns the ids of the native sessions that sessions have, or have lately left. It misses none that is in the folder.
func Held(ctx context.Context, s store.Store, cwd string) (map[string]bool, error) {
	held := map[string]bool{}
	for query := (store.Query{Limit: page}); ; {
		sessions, err := s.List(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, info := range sessions {
			// An entry that has no state is of format 1, or damaged, and lacks the other ids.
			if query.After = info.GetName(); info.GetState() == 0 && info.GetCwd() == cwd {
				if info, err = refold(ctx, s, info.GetId()); err != nil {
					return nil, err
				}
			}
			for _, id := range append(info.GetOtherNativeIds(), info.GetNativeId()) {
				held[id] = true
			}
		}
		if len(sessions) < page {
			return held, nil
		}
	}
}

// refold returns a session's info from its log, or nil if the session is gone.
func refold(ctx context.Context, s store.Store, id string) (*messages.SessionInfo, error) {
	for folded := state.New(); ; {
		switch events, err := s.Read(ctx, id, store.Range{After: folded.GetSeq()}); {
		case errors.Is(err, store.ErrNotFound):
			return nil, nil
		case err != nil:
			return nil, err
		case len(events) == 0:
			return folded.Info(), nil
		default:
			folded = folded.With(events...)
		}
	}
}

// Claim lets one of the sessions that adopt a conversation at the same time have it, on whatever nodes they are.
// The session must be stored already. A pin cannot be taken back, so each claim takes the next in a row of them,
// and passes over those whose sessions are gone.
func Claim(ctx context.Context, s store.Store, nativeID, session string) error {
	keeper, err := optional.Of[store.Keeper](s)
	if err != nil {
		return err
	}
	for n := 0; ; n++ {
		key := fmt.Sprintf("adopted:%d:%x", n, sha256.Sum256([]byte(nativeID)))
		holder, err := keeper.Pin(ctx, key, "")
		if err == nil && holder == "" {
			if holder, err = keeper.Pin(ctx, key, session); err == nil && holder == session {
				return nil
			}
		}
		if err != nil {
			return err
		}
		if holder == session {
			// An earlier try with the same key failed, and others may have passed over its pin since.
			continue
		}
		if info, err := s.Find(ctx, holder); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		} else if info.GetId() == holder {
			return Taken(nativeID)
		}
	}
}
