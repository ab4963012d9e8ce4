package server

import (
	"context"
	"os"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/event"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// service implements RuntimeService. The calls that are the runtime's alone are in forward.go.
type service struct {
	messagesconnect.UnimplementedRuntimeServiceHandler
	rt      *agentruntime.Runtime
	options Options
}

func forward[R proto.Message](ctx context.Context, s *service, request proto.Message) (R, error) {
	var none R
	if field := rpc.LocalField(request); field != nil && !s.options.Local {
		return none, rpc.Error(fault.New(fault.Invalid,
			"only the server's own user may send %[1]s, which decides what programs run and what they reach; "+
				"send the request without %[1]s, and name what is in the server's configuration", field.Name()))
	}
	response, err := s.rt.Do(ctx, request)
	if err != nil {
		return none, rpc.Error(err)
	}
	return response.(R), nil
}

func (s *service) Watch(ctx context.Context, r *messages.WatchRequest, stream *connect.ServerStream[messages.WatchResponse]) error {
	// A client that reconnects must not go on in another session that has since been given the name.
	if call, ok := connect.CallInfoForHandlerContext(ctx); ok && !s.options.Local {
		session, err := s.rt.Session(ctx, r.GetSession())
		if err != nil {
			return rpc.Error(err)
		}
		call.ResponseHeader().Set(rpc.SessionHeader, session.ID())
		r.Session = session.ID()
	}
	// Without the headers, a client that follows a quiet session cannot tell that its call has arrived.
	if r.GetFollow() {
		if err := stream.Send(nil); err != nil {
			return err
		}
	}
	for events, err := range s.rt.Watch(ctx, r) {
		if err != nil {
			return rpc.Error(err)
		}
		for len(events) > 0 {
			n := fitting(events)
			if err := stream.Send(&messages.WatchResponse{Events: events[:n]}); err != nil {
				return err
			}
			events = events[n:]
		}
	}
	return nil
}

// batchBytes keeps a response under the 4 MiB that gRPC clients accept by default, unless one event is larger.
const batchBytes = 1 << 20

// fitting returns how many of the events go into the next response.
func fitting(events []*messages.Event) int {
	size := 0
	for i := range events {
		if size += event.Size(events[i : i+1]); size > batchBytes {
			return max(i, 1)
		}
	}
	return len(events)
}

func (s *service) GetServer(context.Context, *messages.GetServerRequest) (*messages.GetServerResponse, error) {
	return &messages.GetServerResponse{Version: s.options.Version, Pid: int64(os.Getpid())}, nil
}

func (s *service) Shutdown(ctx context.Context, r *messages.ShutdownRequest) (*messages.ShutdownResponse, error) {
	if s.options.Shutdown == nil {
		failure := fault.New(fault.Invalid, "this server is part of another program; stop that program instead")
		return nil, rpc.ErrorWithCode(connect.CodeUnimplemented, failure)
	}
	if r.GetIfIdle() {
		busy, err := s.rt.Busy(ctx)
		if err != nil {
			return nil, rpc.Error(err)
		}
		if busy {
			return nil, rpc.Error(fault.New(fault.Busy, "a session is at work; wait for it, or stop it"))
		}
	}
	if err := s.options.Shutdown(ctx, r); err != nil {
		return nil, rpc.Error(err)
	}
	return &messages.ShutdownResponse{}, nil
}
