package agentruntime

import (
	"context"
	"iter"

	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// List gives the sessions that have all of the labels, by name.
func (rt *Runtime) List(ctx context.Context, labels map[string]string) iter.Seq2[*messages.SessionInfo, error] {
	return rt.ListState(ctx, labels, messages.SessionState_SESSION_STATE_UNSPECIFIED)
}

// ListState is List for the sessions in one state.
func (rt *Runtime) ListState(ctx context.Context, labels map[string]string, state messages.SessionState) iter.Seq2[*messages.SessionInfo, error] {
	return paged(func(token string) ([]*messages.SessionInfo, string, error) {
		page, err := ask[*messages.ListSessionsResponse](ctx, rt, &messages.ListSessionsRequest{Labels: labels, State: state, PageToken: token})
		return page.GetSessions(), page.GetNextPageToken(), err
	})
}

// Search gives the messages and replies that have all the words of a query, newest first, from the
// sessions that have all of the labels. Any text is a query. The index may be a moment behind.
func (rt *Runtime) Search(ctx context.Context, labels map[string]string, query string) iter.Seq2[*messages.SearchMatch, error] {
	return paged(func(token string) ([]*messages.SearchMatch, string, error) {
		page, err := ask[*messages.SearchResponse](ctx, rt, &messages.SearchRequest{Query: query, Labels: labels, PageToken: token})
		return page.GetMatches(), page.GetNextPageToken(), err
	})
}

// Runs gives the session's runs, oldest first.
func (s *Session) Runs(ctx context.Context) iter.Seq2[*messages.RunSummary, error] {
	return paged(func(token string) ([]*messages.RunSummary, string, error) {
		page, err := ask[*messages.ListRunsResponse](ctx, s.rt, &messages.ListRunsRequest{Session: s.id, PageToken: token})
		return page.GetRuns(), page.GetNextPageToken(), err
	})
}

// RunByKey returns a handle on the run whose prompt had this key, or fails with [ErrNotFound].
func (s *Session) RunByKey(ctx context.Context, key string) (*Run, error) {
	if key == "" {
		return nil, fault.New(fault.Invalid, "the key is empty; give the one that the prompt had")
	}
	found, err := ask[*messages.ListRunsResponse](ctx, s.rt, &messages.ListRunsRequest{Session: s.id, Key: key})
	if err != nil {
		return nil, err
	}
	if len(found.GetRuns()) == 0 {
		return nil, fault.New(fault.NotFound, "session %q has no run with the key %q", s.Name(), key)
	}
	return s.Run(found.GetRuns()[0].GetId()), nil
}
