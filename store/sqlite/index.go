package sqlite

import (
	"context"
	"database/sql"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	selectEntry = `SELECT s.id, s.name, s.last_seq, s.update_seconds, s.update_nanos, e.identity, coalesce(s.info, e.info) FROM `
	// A left join, so that a lost entry is reported and does not hide its session.
	joinEntry = ` LEFT JOIN entries e ON e.session = s.num `

	findByID       = selectEntry + `sessions s` + joinEntry + `WHERE s.id = ?`
	findByNum      = selectEntry + `sessions s` + joinEntry + `WHERE s.num = ?`
	findByName     = selectEntry + `sessions s` + joinEntry + `WHERE s.name = ?`
	listAll        = selectEntry + `sessions s` + joinEntry + `WHERE s.name > ? ORDER BY s.name`
	listUnfinished = selectEntry + `sessions s INDEXED BY sessions_unfinished` + joinEntry +
		`WHERE s.unfinished AND s.name > ? ORDER BY s.name`
	listLabelled = selectEntry + `labels l CROSS JOIN sessions s ON s.name = l.name` + joinEntry +
		`WHERE l.key = ? AND l.value = ? AND l.name > ? ORDER BY l.name`
	listInState = selectEntry + `sessions s INDEXED BY sessions_on_shelf` + joinEntry +
		`WHERE s.name > ? AND s.shelf = ? AND s.state = ? AND s.unfinished >= ? ORDER BY s.name`
	listLabelledInState = selectEntry + `labels l INDEXED BY labels_on_shelf CROSS JOIN sessions s ON s.name = l.name` + joinEntry +
		`WHERE l.key = ? AND l.value = ? AND l.name > ? AND l.shelf = ? AND s.state = ? AND s.unfinished >= ? ORDER BY l.name`

	countSessions     = `SELECT count(*) FROM sessions`
	probeLabel        = `SELECT name FROM labels WHERE key = ? AND value = ? AND name > ? ORDER BY name LIMIT 1 OFFSET 100`
	probeLabelInState = `SELECT name FROM labels INDEXED BY labels_on_shelf
		WHERE key = ? AND value = ? AND name > ? AND shelf = ? ORDER BY name LIMIT 1 OFFSET 100`
)

// Find implements [store.Store].
func (s *Store) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	if known := s.recent.find(idOrName); known != nil && ctx.Err() == nil {
		return known.info(), nil
	}
	var found *messages.SessionInfo
	err := s.view(ctx, func(c *conn) error {
		for _, query := range []string{findByID, findByName} {
			err := c.entries(query, []any{idOrName}, func(entry rows.Entry) bool {
				found = entry.Decode()
				return false
			})
			if err != nil || found != nil {
				return err
			}
		}
		return rows.NotFound(idOrName)
	})
	return found, err
}

// List implements [store.Store]. A session whose entry is damaged is listed as failed, with that cause.
func (s *Store) List(ctx context.Context, q store.Query) ([]*messages.SessionInfo, error) {
	return s.list(ctx, q, func(c *conn) (string, []any, error) {
		switch {
		case q.Unfinished:
			return listUnfinished, []any{q.After}, nil
		case len(q.Labels) == 0:
			return listAll, []any{q.After}, nil
		}
		key, err := c.rarestLabel(q)
		return listLabelled, []any{key, q.Labels[key], q.After}, err
	})
}

// ListState implements [store.Indexer].
func (s *Store) ListState(ctx context.Context, q store.Query, state messages.SessionState) ([]*messages.SessionInfo, error) {
	return s.list(ctx, q, func(c *conn) (string, []any, error) {
		if len(q.Labels) == 0 {
			return listInState, []any{q.After, shelf(state), int64(state), q.Unfinished}, nil
		}
		key, err := c.rarest(q.Labels, probeLabelInState, q.After, shelf(state))
		return listLabelledInState, []any{key, q.Labels[key], q.After, shelf(state), int64(state), q.Unfinished}, err
	})
}

// list walks the index that choose picks, and checks the labels in the entries.
func (s *Store) list(ctx context.Context, q store.Query, choose func(*conn) (query string, args []any, err error)) ([]*messages.SessionInfo, error) {
	var list []*messages.SessionInfo
	err := s.view(ctx, func(c *conn) error {
		query, args, err := choose(c)
		if err != nil {
			return err
		}
		return c.entries(query, args, func(entry rows.Entry) bool {
			info := entry.Decode()
			if !rows.HasLabels(info, q.Labels) {
				return true
			}
			list = append(list, info)
			return len(list) != q.Limit
		})
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}

// Count returns the number of sessions.
func (s *Store) Count(ctx context.Context) (int, error) {
	var count int
	err := s.view(ctx, func(c *conn) error {
		_, err := c.first(countSessions, nil, &count)
		return err
	})
	return count, err
}

func (c *conn) rarestLabel(q store.Query) (string, error) {
	return c.rarest(q.Labels, probeLabel, q.After)
}

// rarest picks the label whose index to walk: the one whose next hundred sessions reach furthest.
func (c *conn) rarest(labels map[string]string, probe string, args ...any) (string, error) {
	var rarest, furthest string
	for key, value := range labels {
		if len(labels) == 1 {
			return key, nil
		}
		var name string
		if found, err := c.first(probe, append([]any{key, value}, args...), &name); !found {
			return key, err
		}
		if name > furthest {
			rarest, furthest = key, name
		}
	}
	return rarest, nil
}

func (c *conn) entries(query string, args []any, visit func(rows.Entry) (more bool)) error {
	var (
		entry   rows.Entry
		seconds sql.NullInt64
		nanos   int32
	)
	dest := []any{&entry.Session, &entry.Name, &entry.LastSeq, &seconds, &nanos, &entry.SealedIdentity, &entry.SealedInfo}
	return c.each(query, args, dest, func() (bool, error) {
		entry.UpdateTime = nil
		if seconds.Valid {
			entry.UpdateTime = &timestamppb.Timestamp{Seconds: seconds.Int64, Nanos: nanos}
		}
		return visit(entry), nil
	})
}

// info returns nil if the session is gone.
func (c *conn) info(num int64) (info *messages.SessionInfo, err error) {
	err = c.entries(findByNum, []any{num}, func(entry rows.Entry) bool {
		info = entry.Decode()
		return false
	})
	return info, err
}
