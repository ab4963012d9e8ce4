package engine

import (
	"context"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

type repeatOnlyKey struct{}

// WithRepeatOnly has a create, a fork or a delete fail as not found unless its key has taken effect.
// It is for a server that could not ask whether the caller may act, as the session is gone.
func WithRepeatOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatOnlyKey{}, true)
}

// RouteOnce routes a request, unless its key says that it has made or deleted its session already.
func (e *Reader) RouteOnce(ctx context.Context, request proto.Message, route func(context.Context, proto.Message) (proto.Message, error)) (proto.Message, error) {
	if response, err := e.repeated(ctx, request); response != nil || err != nil {
		return response, err
	}
	response, err := route(ctx, request)
	if errors.Is(err, fault.NotFound) || errors.Is(err, fault.Conflict) {
		// Another try may have overtaken this one.
		if recalled, _ := e.repeated(ctx, request); recalled != nil {
			return recalled, nil
		}
	}
	return response, err
}

// repeated answers a create, a fork or a delete whose key has taken effect, and returns nil for all else.
// If the key is pinned and has not, the request is made to name the first try's session by its id, since a name may pass to another.
func (e *Reader) repeated(ctx context.Context, request proto.Message) (proto.Message, error) {
	session := new(string)
	switch r := request.(type) {
	case *messages.CreateSessionRequest:
	case *messages.ForkRequest:
		session = &r.Session
	case *messages.DeleteSessionRequest:
		session = &r.Session
	default:
		return nil, nil
	}
	named := *session
	response, err := e.recall(ctx, request, session)
	if err != nil {
		return nil, e.StoreError(ctx, err, named)
	}
	if response == nil && ctx.Value(repeatOnlyKey{}) != nil {
		return nil, fault.NoSession(named)
	}
	return response, nil
}

func (e *Reader) recall(ctx context.Context, request proto.Message, session *string) (proto.Message, error) {
	command := mail.CommandOf(request)
	if command == nil {
		return nil, nil
	}
	key, err := e.storeKey(command)
	if err != nil {
		return nil, err
	}
	pinned, err := key.intend(ctx, nil)
	if pinned == nil {
		return nil, err
	}
	if *session != pinned.Session && digest(*session) != pinned.Name {
		// It may have been renamed since.
		if info, err := e.Find(ctx, *session); err != nil && !errors.Is(err, fault.NotFound) {
			return nil, err
		} else if info.GetId() != pinned.Session {
			return nil, key.conflict()
		}
	}
	*session = pinned.Session
	if r, ok := request.(*messages.DeleteSessionRequest); ok {
		return e.recallDelete(ctx, key, r)
	}
	info, err := e.made(ctx, key, pinned.New)
	if info == nil {
		return nil, err
	}
	if err := e.fillRequests(ctx, info); err != nil {
		return nil, e.StoreError(ctx, err, info.GetName())
	}
	if _, ok := request.(*messages.ForkRequest); ok {
		return &messages.ForkResponse{Session: info}, nil
	}
	return &messages.CreateSessionResponse{Session: info}, nil
}

func (e *Reader) recallDelete(ctx context.Context, key storeKey, request *messages.DeleteSessionRequest) (proto.Message, error) {
	if _, err := e.Find(ctx, request.GetSession()); !errors.Is(err, fault.NotFound) {
		return nil, err
	}
	return together(ctx, e, request.GetKey(), func(ctx context.Context) (*messages.DeleteSessionResponse, error) {
		response := &messages.DeleteSessionResponse{}
		settled, err := key.settled(ctx, response)
		if !settled && request.GetPurge() {
			response.NotPurged = []string{"any of its native sessions: an earlier try deleted the session, and its purge is not known to have ended"}
		}
		return response, err
	})
}
