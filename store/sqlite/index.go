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
	selectEntry = `SELECT s.id, s.name, s.last_seq, s.update_seconds, s.update_nanos, e.identity, e.info FROM `
	// A left join, so that a lost entry is reported and does not hide its session.
	joinEntry = ` LEFT JOIN entries e ON e.session = s.num `

	findByID       = selectEntry + `sessions s` + joinEntry + `WHERE s.id = ?`
	findByName     = selectEntry + `sessions s` + joinEntry + `WHERE s.name = ?`
	listAll        = selectEntry + `sessions s` + joinEntry + `WHERE s.name > ? ORDER BY s.name`
	listUnfinished = selectEntry + `sessions s INDEXED BY sessions_unfinished` + joinEntry +
		`WHERE s.unfinished AND s.name > ? ORDER BY s.name`
	listLabelled = selectEntry + `labels l CROSS JOIN sessions s ON s.name = l.name` + joinEntry +
		`WHERE l.key = ? AND l.value = ? AND l.name > ? ORDER BY l.name`

	countSessions = `SELECT count(*) FROM sessions`
	probeLabel    = `SELECT name FROM labels WHERE key = ? AND value = ? AND name > ? ORDER BY name LIMIT 1 OFFSET 100`
)

// Find implements [store.Store].
func (s *Store) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	if known := s.recent.get(idOrName); known != nil && ctx.Err() == nil {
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
	var list []*messages.SessionInfo
	err := s.view(ctx, func(c *conn) error {
		query, args := listAll, []any{q.After}
		if q.Unfinished {
			query = listUnfinished
		} else if len(q.Labels) > 0 {
			key, err := c.rarestLabel(q)
			if err != nil {
				return err
			}
			query, args = listLabelled, []any{key, q.Labels[key], q.After}
		}
		return c.entries(query, args, func(entry rows.Entry) bool {
			info := entry.Decode()
			for key, want := range q.Labels {
				if value, ok := info.GetLabels()[key]; !ok || value != want {
					return true
				}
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

// rarestLabel picks the label whose index to walk: the one whose next hundred sessions reach furthest.
func (c *conn) rarestLabel(q store.Query) (string, error) {
	var rarest, furthest string
	for key, value := range q.Labels {
		if len(q.Labels) == 1 {
			return key, nil
		}
		var name string
		if found, err := c.first(probeLabel, []any{key, value, q.After}, &name); !found {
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
