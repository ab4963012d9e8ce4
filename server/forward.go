package server

import (
	"context"

	"github.com/agentruntime/agentruntime/messages"
)

func (s *service) CreateSession(ctx context.Context, r *messages.CreateSessionRequest) (*messages.CreateSessionResponse, error) {
	return forward[*messages.CreateSessionResponse](ctx, s, r)
}

func (s *service) ListConversations(ctx context.Context, r *messages.ListConversationsRequest) (*messages.ListConversationsResponse, error) {
	return forward[*messages.ListConversationsResponse](ctx, s, r)
}

func (s *service) GetSession(ctx context.Context, r *messages.GetSessionRequest) (*messages.GetSessionResponse, error) {
	return forward[*messages.GetSessionResponse](ctx, s, r)
}

func (s *service) DeleteSession(ctx context.Context, r *messages.DeleteSessionRequest) (*messages.DeleteSessionResponse, error) {
	return forward[*messages.DeleteSessionResponse](ctx, s, r)
}

func (s *service) Rename(ctx context.Context, r *messages.RenameRequest) (*messages.RenameResponse, error) {
	return forward[*messages.RenameResponse](ctx, s, r)
}

func (s *service) ListRuns(ctx context.Context, r *messages.ListRunsRequest) (*messages.ListRunsResponse, error) {
	return forward[*messages.ListRunsResponse](ctx, s, r)
}

func (s *service) Prompt(ctx context.Context, r *messages.PromptRequest) (*messages.PromptResponse, error) {
	return forward[*messages.PromptResponse](ctx, s, r)
}

func (s *service) Stop(ctx context.Context, r *messages.StopRequest) (*messages.StopResponse, error) {
	return forward[*messages.StopResponse](ctx, s, r)
}

func (s *service) Steer(ctx context.Context, r *messages.SteerRequest) (*messages.SteerResponse, error) {
	return forward[*messages.SteerResponse](ctx, s, r)
}

func (s *service) Permit(ctx context.Context, r *messages.PermitRequest) (*messages.PermitResponse, error) {
	return forward[*messages.PermitResponse](ctx, s, r)
}

func (s *service) Answer(ctx context.Context, r *messages.AnswerRequest) (*messages.AnswerResponse, error) {
	return forward[*messages.AnswerResponse](ctx, s, r)
}

func (s *service) Set(ctx context.Context, r *messages.SetRequest) (*messages.SetResponse, error) {
	return forward[*messages.SetResponse](ctx, s, r)
}

func (s *service) Reset(ctx context.Context, r *messages.ResetRequest) (*messages.ResetResponse, error) {
	return forward[*messages.ResetResponse](ctx, s, r)
}

func (s *service) Park(ctx context.Context, r *messages.ParkRequest) (*messages.ParkResponse, error) {
	return forward[*messages.ParkResponse](ctx, s, r)
}

func (s *service) Switch(ctx context.Context, r *messages.SwitchRequest) (*messages.SwitchResponse, error) {
	return forward[*messages.SwitchResponse](ctx, s, r)
}

func (s *service) Fork(ctx context.Context, r *messages.ForkRequest) (*messages.ForkResponse, error) {
	return forward[*messages.ForkResponse](ctx, s, r)
}

func (s *service) Diff(ctx context.Context, r *messages.DiffRequest) (*messages.DiffResponse, error) {
	return forward[*messages.DiffResponse](ctx, s, r)
}

func (s *service) Rewind(ctx context.Context, r *messages.RewindRequest) (*messages.RewindResponse, error) {
	return forward[*messages.RewindResponse](ctx, s, r)
}

func (s *service) ReloadSkills(ctx context.Context, r *messages.ReloadSkillsRequest) (*messages.ReloadSkillsResponse, error) {
	return forward[*messages.ReloadSkillsResponse](ctx, s, r)
}

func (s *service) ListSkills(ctx context.Context, r *messages.ListSkillsRequest) (*messages.ListSkillsResponse, error) {
	return forward[*messages.ListSkillsResponse](ctx, s, r)
}

func (s *service) History(ctx context.Context, r *messages.HistoryRequest) (*messages.HistoryResponse, error) {
	return forward[*messages.HistoryResponse](ctx, s, r)
}
