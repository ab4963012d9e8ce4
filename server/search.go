package server

import (
	"cmp"
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/agentruntime/agentruntime/messages"
)

// lookAhead is how many matches are read at once in the search for one more that the caller may see.
const lookAhead = 200

// Search fills a page with the matches that the caller may see, as ListSessions does. There is a next page
// only if the caller has another match: a token alone would say that some other tenant has written those words.
func (s *service) Search(ctx context.Context, r *messages.SearchRequest) (*messages.SearchResponse, error) {
	if s.options.Authorize == nil {
		return forward[*messages.SearchResponse](ctx, s, r)
	}
	page, next := new(messages.SearchResponse), proto.CloneOf(r)
	for size := 0; ; {
		found, err := forward[*messages.SearchResponse](ctx, s, next)
		if err != nil {
			return nil, err
		}
		size = cmp.Or(size, len(found.GetMatches()))
		full := size > 0 && len(page.Matches) >= size
		for _, match := range found.GetMatches() {
			shown, err := s.shows(ctx, r, &messages.SessionInfo{Id: match.GetSession(), Name: match.GetName(), Labels: match.GetLabels()})
			switch {
			case err != nil:
				return nil, err
			case shown && full:
				return page, nil
			case shown:
				page.Matches = append(page.Matches, match)
			}
		}
		if next.PageToken = found.GetNextPageToken(); next.PageToken == "" {
			page.NextPageToken = ""
			return page, nil
		}
		if !full {
			page.NextPageToken = next.PageToken
		}
		if size > 0 {
			next.PageSize = uint32(cmp.Or(size-len(page.Matches), lookAhead))
		}
	}
}
