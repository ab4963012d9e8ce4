package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"

	"github.com/agentruntime/agentruntime/messages/messagesconnect"
)

// healthBytes is ample for a service's name. Anyone may send a health check.
const healthBytes = 4 << 10

func healthHandler(serving func() bool) (string, http.Handler) {
	checker := health{names: grpchealth.NewStaticChecker(messagesconnect.RuntimeServiceName), serving: serving}
	path, handler := grpchealth.NewHandler(checker, connect.WithReadMaxBytes(healthBytes))
	return path, http.MaxBytesHandler(handler, healthBytes)
}

type health struct {
	names   grpchealth.Checker
	serving func() bool
}

func (h health) Check(ctx context.Context, request *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	response, err := h.names.Check(ctx, request)
	if err == nil && h.serving != nil && !h.serving() {
		response = &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}
	}
	return response, err
}
