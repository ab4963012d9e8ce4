package engine

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/conversation/transcript"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/internal/core/optional"
	"github.com/agentruntime/agentruntime/internal/core/state"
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
	case *messages.SearchRequest:
		return e.search(ctx, r)
	case *messages.ListRunsRequest:
		return e.listRuns(ctx, r)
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
	size := pageSize(request.GetPageSize())
	sessions, err := e.sessions(ctx, store.Query{Labels: request.GetLabels(), After: string(after), Limit: size + 1}, request.GetState())
	if err != nil {
		return nil, e.StoreError(ctx, err, "")
	}
	page := &messages.ListSessionsResponse{Sessions: sessions[:min(size, len(sessions))]}
	if len(sessions) > size {
		page.NextPageToken = base64.RawURLEncoding.EncodeToString([]byte(sessions[size-1].GetName()))
	}
	return page, nil
}

func pageSize(asked uint32) int { return int(min(cmp.Or(asked, defaultPage), largestPage)) }

// sessions reads the index: all of it, or with a state the sessions in that one.
func (e *Reader) sessions(ctx context.Context, q store.Query, in messages.SessionState) (found []*messages.SessionInfo, err error) {
	if in == messages.SessionState_SESSION_STATE_UNSPECIFIED {
		found, err = e.Store.List(ctx, q)
	} else if index, lacking := optional.Of[store.Indexer](e.Store); lacking != nil {
		return nil, lacking
	} else {
		found, err = index.ListState(ctx, q, in)
	}
	for _, info := range found {
		if fillState(info); err == nil {
			err = e.fillRequests(ctx, info)
		}
	}
	return found, err
}

// fillState completes an entry that was stored before entries had a state.
func fillState(info *messages.SessionInfo) {
	if info != nil {
		info.State = state.Of(info)
	}
}

func (e *Reader) search(ctx context.Context, request *messages.SearchRequest) (proto.Message, error) {
	if e.Life.Err() != nil {
		return nil, fault.RuntimeClosed()
	}
	index, err := optional.Of[store.Searcher](e.Store)
	if err != nil {
		return nil, err
	}
	page, err := index.Search(ctx, request)
	if errors.Is(err, store.ErrCursor) {
		return nil, fault.New(fault.Invalid, "the page token is not one that a search gave; start again without it")
	}
	if err == nil {
		err = e.markRewound(ctx, page.GetMatches())
	}
	return page, e.StoreError(ctx, err, "")
}

func (e *Reader) markRewound(ctx context.Context, matches []*messages.SearchMatch) error {
	items := map[string][]*messages.HistoryItem{}
	for _, match := range matches {
		items[match.GetSession()] = append(items[match.GetSession()], match.GetItem())
	}
	for id, found := range items {
		info, err := e.Store.Find(ctx, id)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		transcript.MarkRewound(found, info.GetRewinds())
	}
	return nil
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
