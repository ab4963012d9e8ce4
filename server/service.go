package server

import (
	"context"
	"os"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime"
	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// service implements RuntimeService. The calls that are the runtime's alone are in forward.go.
type service struct {
	rt      *agentruntime.Runtime
	options Options
	frames  frames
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
