package server

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

func (s *service) ListNodes(ctx context.Context, r *messages.ListNodesRequest) (*messages.ListNodesResponse, error) {
	return forward[*messages.ListNodesResponse](ctx, s, r)
}
