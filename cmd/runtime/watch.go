package main

import (
	"context"
	"errors"
	"iter"

	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// watch gives the batches of a Watch call.
func watch(ctx context.Context, api messagesconnect.RuntimeServiceClient, request *messages.WatchRequest) iter.Seq2[[]*messages.Event, error] {
	return func(yield func([]*messages.Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stream, err := api.Watch(ctx, request)
		if err != nil {
			yield(nil, err)
			return
		}
		defer func() {
			cancel() // or closing may wait for the rest of the stream
			_ = stream.Close()
		}()
		for stream.Receive() {
			if !yield(stream.Msg().GetEvents(), nil) {
				return
			}
		}
		if err := stream.Err(); err != nil {
			yield(nil, err)
		}
	}
}

type batch struct {
	events []*messages.Event
	err    error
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
		for events, err := range watch(ctx, api, request) {
			if !pass(batch{events, err}) {
				return
			}
		}
		pass(batch{err: errors.New("its events ended early")})
	}()
	return batches
}
