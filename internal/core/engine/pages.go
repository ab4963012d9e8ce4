package engine

import (
	"cmp"
	"context"
	"encoding/base64"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	defaultPage = 100
	largestPage = 1000
)

// Read serves the verbs whose place is the store.
func (e *Reader) Read(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch r := request.(type) {
	case *messages.ListSessionsRequest:
		return e.list(ctx, r)
	case *messages.HistoryRequest:
		return e.history(ctx, r)
	}
	return nil, fault.NoRequest(request)
}

func (e *Reader) list(ctx context.Context, request *messages.ListSessionsRequest) (proto.Message, error) {
	if e.Life.Err() != nil {
		return nil, fault.RuntimeClosed()
	}
	after, err := base64.RawURLEncoding.DecodeString(request.GetPageToken())
	if err != nil || !storable(string(after)) {
		return nil, fault.New(fault.Invalid, "the page token is not one that a list gave; start again without it")
	}
	size := int(min(cmp.Or(request.GetPageSize(), defaultPage), largestPage))
	sessions, err := e.Store.List(ctx, store.Query{Labels: request.GetLabels(), After: string(after), Limit: size + 1})
	if err != nil {
		return nil, e.StoreError(ctx, err, "")
	}
	page := &messages.ListSessionsResponse{Sessions: sessions[:min(size, len(sessions))]}
	if len(sessions) > size {
		page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(sessions[size-1].GetName()))
	}
	return page, nil
}

func (e *Reader) history(ctx context.Context, request *messages.HistoryRequest) (proto.Message, error) {
	session, err := e.Find(ctx, request.GetSession())
	if err != nil {
		return nil, err
	}
	log := func(ctx context.Context, r store.Range) ([]*messages.Event, error) {
		return e.Store.Read(ctx, session.GetId(), r)
	}
	page, err := transcript.History(ctx, log, request.GetPageSize(), request.GetPageToken())
	if err != nil {
		return nil, e.StoreError(ctx, err, session.GetName())
	}
	transcript.MarkRewound(page.GetItems(), session.GetRewinds())
	return page, nil
}
