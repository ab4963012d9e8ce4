package server

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/internal/api/rpc"
	"github.com/agentruntime/agentruntime/internal/core/fault"
	"github.com/agentruntime/agentruntime/messages"
)

// ListSessions fills a page with the sessions that the caller may see. A page token gives away the
// name of its page's last session, so each read asks for no more than there is room for: the page
// is then full only if the last session of that read is in it.
func (s *service) ListSessions(ctx context.Context, r *messages.ListSessionsRequest) (*messages.ListSessionsResponse, error) {
	page, next := new(messages.ListSessionsResponse), proto.CloneOf(r)
	size := 0
	for {
		found, err := forward[*messages.ListSessionsResponse](ctx, s, next)
		if err != nil {
			return nil, err
		}
		size = cmp.Or(size, len(found.GetSessions()))
		for _, session := range found.GetSessions() {
			if shown, err := s.shows(ctx, r, session); err != nil {
				return nil, err
			} else if shown {
				page.Sessions = append(page.Sessions, session)
			}
		}
		page.NextPageToken = found.GetNextPageToken()
		if len(page.Sessions) >= size || page.NextPageToken == "" {
			return page, nil
		}
		next.PageToken, next.PageSize = page.NextPageToken, uint32(size-len(page.Sessions))
	}
}

// shows asks the hook whether the caller may see a session that a call has come upon.
func (s *service) shows(ctx context.Context, request proto.Message, session *messages.SessionInfo) (bool, error) {
	err := s.authorize(ctx, &Call{Request: request, Session: session})
	if hides(err) {
		return false, nil
	}
	return err == nil, err
}

// hides tells the hook's refusal of one session from its failure to decide.
func hides(err error) bool {
	code := rpc.Failure(err).GetCode()
	return code == fault.Forbidden || code == fault.NotFound
}
