package server

import (
	"context"
	"errors"
	"maps"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

func (s *service) Watch(ctx context.Context, r *messages.WatchRequest, stream *connect.ServerStream[messages.WatchResponse]) error {
	held, err := s.hold(ctx, r)
	if err != nil {
		return rpc.Error(err)
	}
	out := s.frames.open(ctx, stream, !r.GetAsStored())
	// Without the headers, a client that follows a quiet session cannot tell that its call has arrived.
	if r.GetFollow() {
		if err := out.begin(); err != nil {
			return err
		}
	}
	stored := proto.CloneOf(r)
	stored.AsStored = true
	for events, err := range s.rt.Watch(ctx, stored) {
		switch {
		case err != nil:
		case slices.ContainsFunc(events, changesIdentity):
			err = held.check(ctx)
		case r.GetRun() != 0:
			// The events of one run do not show that its session has been relabelled.
			err = held.checkUnlessGone(ctx)
		}
		if err != nil {
			return rpc.Error(err)
		}
		if err := out.send(events); err != nil {
			return err
		}
	}
	return nil
}

func (s *service) Wait(ctx context.Context, r *messages.WaitRequest, stream *connect.ServerStream[messages.WaitResponse]) error {
	held, err := s.hold(ctx, r)
	if err != nil {
		return rpc.Error(err)
	}
	if err := stream.Send(nil); err != nil {
		return err
	}
	for response, err := range s.rt.Wait(ctx, proto.CloneOf(r)) {
		if err == nil {
			err = held.checkUnlessGone(ctx)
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

// held is the session of a stream, as the hook last saw it.
type held struct {
	*service
	request proto.Message
	seen    *messages.SessionInfo
	refused bool
}

// hold ties a stream to its session's id, and tells the client that id.
// A client that reconnects must not go on in another session that has since been given the name.
func (s *service) hold(ctx context.Context, request proto.Message) (_ *held, err error) {
	var session *messages.SessionInfo
	if admitted, ok := ctx.Value(admittedKey{}).(*Call); ok {
		session = admitted.Session
	} else {
		name, _ := sessionOf(request)
		if session, err = s.find(ctx, name); err != nil {
			return nil, err
		}
		setSession(request, session.GetId())
	}
	if call, ok := connect.CallInfoForHandlerContext(ctx); ok {
		call.ResponseHeader().Set(rpc.SessionHeader, session.GetId())
	}
	return &held{service: s, request: request, seen: session}, nil
}

// check asks the hook again if the session has another name or other labels, as it may now be another tenant's.
func (h *held) check(ctx context.Context) error {
	if h.options.Authorize == nil {
		return nil
	}
	now, err := h.find(ctx, h.seen.GetId())
	if err != nil || sameIdentity(now, h.seen) {
		return err
	}
	h.seen = now
	if shown, err := h.shows(ctx, h.request, now); shown || err != nil {
		return err
	}
	h.refused = true
	return fault.NoSession(now.GetId())
}

// checkUnlessGone lets the ending of a deleted session's run through.
func (h *held) checkUnlessGone(ctx context.Context) error {
	if err := h.check(ctx); h.refused || !errors.Is(err, fault.NotFound) {
		return err
	}
	return nil
}

func sameIdentity(a, b *messages.SessionInfo) bool {
	return a.GetName() == b.GetName() && maps.Equal(a.GetLabels(), b.GetLabels())
}

func changesIdentity(e *messages.Event) bool {
	return e.GetLabelsChanged() != nil || e.GetSessionRenamed() != nil
}
