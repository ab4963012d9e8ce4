package engine

import (
	"context"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/core/mail"
	"github.com/agentruntime/agentruntime/messages"
)

func (e *Engine) delete(ctx context.Context, session *messages.SessionInfo, request *messages.DeleteSessionRequest) (proto.Message, error) {
	command := mail.CommandOf(request)
	if command == nil {
		// A purge must follow the delete even if the caller stops waiting.
		return together(ctx, &e.Reader, uuid.NewString(), func(ctx context.Context) (*messages.DeleteSessionResponse, error) {
			return e.deleteAndPurge(ctx, session.GetId(), request)
		})
	}
	key, err := e.storeKey(command)
	if err == nil {
		_, err = key.intend(ctx, &intent{Session: session.GetId(), Name: digest(session.GetName())})
	}
	if err != nil {
		return nil, e.StoreError(ctx, err, session.GetName())
	}
	return together(ctx, &e.Reader, command.GetKey(), func(ctx context.Context) (*messages.DeleteSessionResponse, error) {
		response, err := e.deleteAndPurge(ctx, session.GetId(), request)
		if err != nil {
			return nil, err
		}
		return response, key.settle(ctx, response)
	})
}

func (e *Engine) deleteAndPurge(ctx context.Context, id string, request *messages.DeleteSessionRequest) (response *messages.DeleteSessionResponse, _ error) {
	p := &purge{Engine: e}
	defer p.close()
	err := e.deps.Try(func() (err error) {
		if request.GetPurge() {
			if err := p.prepare(ctx, id); err != nil {
				return err
			}
		}
		if response, err = call[*messages.DeleteSessionResponse](ctx, e, id, request, mail.Caller{}); err == nil {
			response.NotPurged = p.carryOut(ctx)
		}
		return err
	})
	return response, err
}
