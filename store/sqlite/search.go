package sqlite

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/internal/storage/search"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	// catchUpTime is how long a search waits for the index to have the latest text.
	catchUpTime = time.Second
	// fewSessions is the most that a search names to the index. With more, it checks the labels of each match.
	fewSessions = 256
)

const (
	anyUnread      = `SELECT 1 FROM sessions INDEXED BY sessions_unread WHERE unread`
	selectLabelled = `SELECT s.num FROM labels l CROSS JOIN sessions s ON s.name = l.name WHERE l.key = ? AND l.value = ?`
	selectMatches  = `SELECT p.id, p.session, p.seq, p.last_seq FROM passage_index i CROSS JOIN passages p ON p.id = i.rowid
		WHERE passage_index MATCH ? AND i.rowid < ? ORDER BY i.rowid DESC`
)

// Search implements [store.Searcher]. It finds all that was committed before it, unless the index is over a second's work behind.
func (s *Store) Search(ctx context.Context, request *messages.SearchRequest) (*messages.SearchResponse, error) {
	before := int64(math.MaxInt64)
	if token := request.GetPageToken(); token != "" {
		var err error
		if before, err = strconv.ParseInt(token, 10, 64); err != nil || before <= 0 {
			return nil, search.BadToken()
		}
	} else if err := s.catchUp(ctx); err != nil {
		return nil, err
	}
	page := &messages.SearchResponse{}
	if err := s.view(ctx, func(c *conn) error { return c.search(ctx, request, before, page) }); err != nil {
		return nil, err
	}
	return page, nil
}

// catchUp fails if the index cannot be brought up to date, so that no search passes over text without a word.
func (s *Store) catchUp(ctx context.Context) error {
	var behind bool
	err := s.view(ctx, func(c *conn) (err error) {
		behind, err = c.first(anyUnread, nil, new(int))
		return err
	})
	if !behind {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, catchUpTime)
	defer cancel()
	if err := s.indexing.run(ctx); ctx.Err() == nil {
		return err
	}
	return nil
}

func (c *conn) search(ctx context.Context, request *messages.SearchRequest, before int64, page *messages.SearchResponse) error {
	q := search.Parse(request)
	expression, err := c.expression(q, request.GetLabels())
	if expression == "" {
		return err
	}
	var (
		id, num   int64
		seq, last uint64
		// given is the page's last match, and so its token. An id holds a time, and the next match may be another tenant's.
		given int64
		// infos has nil for a session that is deleted or lacks a label.
		infos = map[int64]*messages.SessionInfo{}
	)
	return c.each(selectMatches, []any{expression, before}, []any{&id, &num, &seq, &last}, func() (_ bool, err error) {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		info, known := infos[num]
		if !known {
			if info, err = c.info(num); !rows.HasLabels(info, request.GetLabels()) {
				info = nil
			}
			infos[num] = info
		}
		if info == nil {
			return true, err
		}
		h := &head{Head: rows.Head{LastSeq: info.GetLastSeq()}, id: info.GetId(), num: num}
		whole, err := search.Read(ctx, func(_ context.Context, r store.Range) ([]*messages.Event, error) { return c.read(h, r) }, seq, last)
		switch match := q.Match(info, whole); {
		case match == nil:
		case len(page.Matches) == q.Size:
			page.NextPageToken = strconv.FormatInt(given, 10)
			return false, nil
		default:
			page.Matches, given = append(page.Matches, match), id
		}
		return true, err
	})
}

// expression returns the query for FTS5, or "" if nothing can match. Where few sessions have the labels it
// names them, so that the matches of all the others cost nothing.
func (c *conn) expression(q search.Query, labels map[string]string) (string, error) {
	words := strings.Join(q.Terms, " AND ")
	if words == "" || len(labels) == 0 {
		return words, nil
	}
	key, err := c.rarestLabel(store.Query{Labels: labels})
	if err != nil {
		return "", err
	}
	var sessions []string
	var num int64
	err = c.each(selectLabelled, []any{key, labels[key]}, []any{&num}, func() (bool, error) {
		sessions = append(sessions, sessionTerm(num))
		return len(sessions) <= fewSessions, nil
	})
	switch {
	case err != nil || len(sessions) == 0:
		return "", err
	case len(sessions) > fewSessions:
		return words, nil
	}
	return words + " AND (" + strings.Join(sessions, " OR ") + ")", nil
}
