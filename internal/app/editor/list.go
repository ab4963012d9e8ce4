package editor

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/core/state"
	"github.com/agentruntime/agentruntime/messages"
)

// list gives the sessions that have the pattern's labels, whichever client made them.
func (s *server) list(ctx context.Context, c *call) (object, error) {
	cwd := cmp.Or(s.Session.GetCwd(), c.params.Get("cwd").Str)
	request := &messages.ListSessionsRequest{Labels: s.Session.GetLabels(), PageToken: c.params.Get("cursor").Str}
	for sessions := []object{}; ; {
		page, err := twice(ctx, s.API.ListSessions, request)
		if err != nil {
			return nil, err
		}
		for _, info := range page.GetSessions() {
			if cwd == "" || opensFrom(cwd, info) {
				// An editor files a session under this folder, so a worktree's goes under its project.
				folder := info.GetCwd()
				if !sameFolder(cwd, folder) {
					folder = cmp.Or(info.GetWorkspace().GetWorktree().GetOrigin(), folder)
				}
				sessions = append(sessions, object{
					"sessionId": info.GetId(), "cwd": folder, "title": s.title(ctx, info),
					"additionalDirectories": append([]string{}, info.GetAdditionalDirectories()...),
					"updatedAt":             info.GetUpdateTime().AsTime().Format(time.RFC3339),
				})
			}
		}
		// Some editors read only the first page, so pages of other folders' sessions must not use it up.
		switch request.PageToken = page.GetNextPageToken(); {
		case request.GetPageToken() == "":
			return object{"sessions": sessions}, nil
		case len(sessions) >= len(page.GetSessions()):
			return object{"sessions": sessions, "nextCursor": request.GetPageToken()}, nil
		}
	}
}

// title is the name if a person chose it, and otherwise the session's title.
func (s *server) title(ctx context.Context, info *messages.SessionInfo) string {
	if !strings.HasPrefix(info.GetName(), namePrefix) {
		return info.GetName()
	}
	if info.GetTitle() != "" {
		return info.GetTitle()
	}
	// A session that was last used in format 1 has no title in the list.
	page, _ := s.API.History(ctx, &messages.HistoryRequest{Session: info.GetId(), PageSize: 1})
	for _, item := range page.GetItems() {
		if item.GetKind() == messages.HistoryKind_HISTORY_KIND_USER {
			return state.Title(item.GetText())
		}
	}
	return info.GetName()
}
