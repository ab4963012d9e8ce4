package agentruntime

import (
	"context"
	"encoding/json"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// Permit answers an open permission request, or with id zero the oldest.
func (s *Session) Permit(ctx context.Context, request uint64, allow bool) error {
	return s.do(ctx, &messages.PermitRequest{Session: s.id, Request: request, Allow: allow})
}

// PermitAlways allows a request, and stores a rule for exactly that command, file or MCP tool.
// The rule holds through a reset, and on any agent.
func (s *Session) PermitAlways(ctx context.Context, request uint64) error {
	return s.do(ctx, &messages.PermitRequest{Session: s.id, Request: request, Allow: true, Always: true})
}

// PermitOption answers a request with one of the agent's own options.
func (s *Session) PermitOption(ctx context.Context, request uint64, optionID string) error {
	if optionID == "" {
		return fault.New(fault.Invalid, "the option has no id; name one of the request's")
	}
	return s.do(ctx, &messages.PermitRequest{Session: s.id, Request: request, OptionId: optionID})
}

// Answer answers an open question, or with id zero the oldest. The values are by field, and may be
// anything that encodes as JSON. If they do not fit, the error lists the choices and the question stays open.
func (s *Session) Answer(ctx context.Context, id uint64, values map[string]any) error {
	request := &messages.AnswerRequest{Session: s.id, Question: id, Values: &structpb.Struct{}}
	encoded, err := json.Marshal(values)
	if err == nil && values != nil {
		err = request.Values.UnmarshalJSON(encoded)
	}
	if err != nil {
		return fault.New(fault.Invalid, "the answer cannot be sent as JSON: %v", err)
	}
	return s.do(ctx, request)
}

// Decline tells the agent to go on without an answer to a question, or with id zero to the oldest.
func (s *Session) Decline(ctx context.Context, id uint64) error {
	return s.do(ctx, &messages.AnswerRequest{Session: s.id, Question: id, Decline: true})
}
