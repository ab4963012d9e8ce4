package main

import (
	"context"
	"errors"
	"iter"

	"connectrpc.com/connect"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// responses gives what a streaming call answers.
func responses[Request, Response any](
	ctx context.Context, call func(context.Context, *Request) (*connect.ServerStreamForClient[Response], error), request *Request,
) iter.Seq2[*Response, error] {
	return func(yield func(*Response, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := call(ctx, request)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() {
			cancel() // or closing may wait for the rest of the stream
			_ = stream.Close()
		}()
		for stream.Receive() {
			if !yield(stream.Msg(), nil) {
				return
			}
		}
		if err := stream.Err(); err != nil {
			yield(nil, err)
		}
	}
}

// watch gives the batches of a Watch call.
func watch(ctx context.Context, api messagesconnect.RuntimeServiceClient, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	return func(yield func([]*messages.Event, error) bool) {
		for response, err := range responses(ctx, api.Watch, request) {
			if !yield(response.GetEvents(), err) {
				return
			}
		}
	}
}

type batch struct {
	// session is the id, if the server gives it.
	session string
	events  []*messages.Event
	err     error
}

// receive is watch for a select. The last batch has an error, unless the context ends first.
func receive(ctx context.Context, api messagesconnect.RuntimeServiceClient, request *messages.WatchRequest) <-chan batch {
	batches := make(chan batch)
	pass := func(next batch) bool {
		select {
		case batches <- next:
			return next.err == nil
		case <-ctx.Done():
			return false
		}
	}
	go func() {
		call, info := connect.NewClientContext(ctx)
		for events, err := range watch(call, api, request) {
			next := batch{events: events, err: err}
			if err == nil {
				next.session = info.ResponseHeader().Get(rpc.SessionHeader)
			}
			if !pass(next) {
				return
			}
		}
		pass(batch{err: errors.New("its events ended early")})
	}()
	return batches
}
