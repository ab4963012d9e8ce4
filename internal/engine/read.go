package engine

import (
	"cmp"
	"context"
	"encoding/base64"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/fault"
	"github.com/agentruntime/agentruntime/internal/transcript"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	defaultPage = 100
	largestPage = 1000
)

func (e *Engine) list(ctx context.Context, request *messages.ListSessionsRequest) (proto.Message, error) {
	if e.world.Context.Err() != nil {
		return nil, fault.RuntimeClosed()
	}
	after, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	if err != nil || !storable(string(after)) {
		return nil, fault.New(fault.Invalid, "the page token is not one that a list gave; start again without it")
	}
	size := int(min(cmp.Or(request.GetPageSize(), defaultPage), largestPage))
	sessions, err := e.world.Store.List(ctx, store.Query{Labels: request.GetLabels(), After: string(after), Limit: size + 1})
	if err != nil {
		return nil, e.storeError(ctx, err, "")
	}
	page := &messages.ListSessionsResponse{Sessions: sessions[:min(size, len(sessions))]}
	if len(sessions) > size {
		page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(sessions[size-1].GetName()))
	}
	return page, nil
}

func (e *Engine) history(ctx context.Context, session *messages.SessionInfo, request *messages.HistoryRequest) (proto.Message, error) {
	page, err := transcript.History(ctx, e.world.Log(session.GetId()), request.GetPageSize(), request.GetPageToken())
	return page, e.storeError(ctx, err, session.GetName())
}
