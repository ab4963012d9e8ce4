package server

import (
	"context"
	"errors"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/engine"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (s *service) WatchSessions(ctx context.Context, r *messages.WatchSessionsRequest, stream *connect.ServerStream[messages.WatchSessionsResponse]) error {
	// The hook may change the request each time that it is asked.
	wanted, feed := proto.CloneOf(r), ctx
	if s.options.Authorize != nil {
		feed = engine.WithVisible(ctx, func(session *messages.SessionInfo) (bool, error) {
			shown, err := s.shows(ctx, r, session)
			if err != nil {
				return false, rpc.Failure(err)
			}
			return shown, nil
		})
	}
	for response, err := range s.rt.WatchSessions(feed, wanted) {
		if err == nil {
			err = s.holdBackNewer(ctx, r, response.GetChanges())
		}
		if err != nil {
			return rpc.Error(err)
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
	return nil
}

// holdBackNewer cuts down the changes of sessions that are no longer the caller's. Only a change's id, name,
// labels and state are sure to be of its own time, and the rest may tell of the session's next owner.
func (s *service) holdBackNewer(ctx context.Context, r *messages.WatchSessionsRequest, changes []*messages.SessionChange) error {
	if s.options.Authorize == nil {
		return nil
	}
	for _, change := range changes {
		if kind := change.GetKind(); kind != messages.ChangeKind_CHANGE_KIND_CREATED && kind != messages.ChangeKind_CHANGE_KIND_CHANGED {
			continue
		}
		then := change.GetSession()
		now, err := s.find(ctx, then.GetId())
		shown := err == nil
		if shown && !sameIdentity(now, then) {
			shown, err = s.shows(ctx, r, now)
		}
		if err != nil && !errors.Is(err, fault.NotFound) {
			return err
		}
		if !shown {
			change.Session = &messages.SessionInfo{Id: then.GetId(), Name: then.GetName(), Labels: then.GetLabels(), State: then.GetState()}
		}
	}
	return nil
}
