package pg

import (
	"context"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	entryColumns = `s.id, s.name, s.last_seq, s.update_seconds, s.update_nanos, s.identity, s.info, coalesce(n.id, ''), coalesce(n.name, '')`
	selectEntry  = `SELECT ` + entryColumns + ` FROM `
	joinOwner    = ` LEFT JOIN nodes n ON n.num = s.node AND n.expires > clock_timestamp() `

	findSession = selectEntry + `(SELECT * FROM sessions WHERE id = $1 UNION ALL SELECT * FROM sessions WHERE name = $1) s` +
		joinOwner + `ORDER BY s.id = $1 DESC LIMIT 1`

	// The lists take the name to go on after, the limit, the labels, and the only node wanted.
	listFilter = ` AND NOT EXISTS (SELECT FROM unnest($3::bytea[]) wanted
			WHERE (SELECT true FROM labels WHERE label = wanted AND name = s.name) IS NULL)
		AND ($4::text IS NULL OR n.id = $4) `
	listLimit      = ` LIMIT nullif($2::bigint, 0)`
	listAll        = selectEntry + `sessions s` + joinOwner + `WHERE s.name > $1` + listFilter + `ORDER BY s.name` + listLimit
	listUnfinished = selectEntry + `sessions s` + joinOwner + `WHERE s.unfinished AND s.name > $1` + listFilter + `ORDER BY s.name` + listLimit
	// It walks the rarest label: the one whose next hundred sessions reach furthest.
	listLabelled = selectEntry + `labels l CROSS JOIN LATERAL (SELECT * FROM sessions WHERE name = l.name OFFSET 0) s` + joinOwner +
		`WHERE l.name > $1 AND l.label = (SELECT wanted FROM unnest($3::bytea[]) wanted ORDER BY
			(SELECT name FROM labels WHERE label = wanted AND name > $1 ORDER BY name OFFSET 100 LIMIT 1) DESC NULLS FIRST LIMIT 1)` +
		listFilter + `ORDER BY l.name` + listLimit

	listOrphans = selectEntry + `sessions s` + joinOwner + `WHERE s.unfinished AND n.num IS NULL ORDER BY s.name LIMIT nullif($1::bigint, 0)`
)

type located struct {
	info   *messages.SessionInfo
	nodeID string
}

func scanLocated(row pgx.CollectableRow) (located, error) { return scanAfter(row) }

// scanAfter scans a row that has other columns before those of an entry.
func scanAfter(row pgx.CollectableRow, others ...any) (l located, err error) {
	var (
		entry   rows.Entry
		seconds pgtype.Int8
		nanos   int32
		node    string
	)
	err = row.Scan(append(others, &entry.Session, &entry.Name, &entry.LastSeq, &seconds, &nanos, &entry.SealedIdentity, &entry.SealedInfo, &l.nodeID, &node)...)
	if err != nil {
		return l, err
	}
	if seconds.Valid {
		entry.UpdateTime = &timestamppb.Timestamp{Seconds: seconds.Int64, Nanos: nanos}
	}
	l.info = entry.Decode()
	l.info.Node = node
	return l, nil
}

func scanEntry(row pgx.CollectableRow) (*messages.SessionInfo, error) {
	l, err := scanLocated(row)
	return l.info, err
}

// Find implements [store.Store].
func (v view) Find(ctx context.Context, idOrName string) (*messages.SessionInfo, error) {
	info, _, err := v.Locate(ctx, idOrName)
	return info, err
}

// Locate is Find, and also returns the owner's id. That is empty unless its lease is live.
func (v view) Locate(ctx context.Context, idOrName string) (info *messages.SessionInfo, nodeID string, err error) {
	found, err := collect(ctx, v.pool, scanLocated, findSession, asText(idOrName))
	if err != nil {
		return nil, "", err
	}
	if len(found) == 0 {
		return nil, "", rows.NotFound(idOrName)
	}
	return found[0].info, found[0].nodeID, nil
}

// List implements [store.Store].
func (v view) List(ctx context.Context, q store.Query) ([]*messages.SessionInfo, error) {
	return v.list(ctx, q, labelDigests(q.Labels))
}

// ListState implements [store.Indexer].
func (v view) ListState(ctx context.Context, q store.Query, state messages.SessionState) ([]*messages.SessionInfo, error) {
	return v.list(ctx, q, append(labelDigests(q.Labels), stateLabel(state)))
}

func (v view) list(ctx context.Context, q store.Query, labels [][]byte) ([]*messages.SessionInfo, error) {
	query := listAll
	var node *string
	switch {
	case q.Unfinished && v.placed:
		query, node = listUnfinished, v.writer
	case q.Unfinished:
		query = listUnfinished
	case len(labels) > 0:
		query = listLabelled
	}
	// After may come from a page token that a client made up.
	after, _, _ := strings.Cut(strings.ToValidUTF8(q.After, "\U0010ffff"), "\x00")
	return collect(ctx, v.pool, scanEntry, query, after, max(q.Limit, 0), labels, node)
}

// Orphans returns the unfinished sessions that have no live owner, by name. Zero means no limit.
func (db *DB) Orphans(ctx context.Context, limit int) ([]*messages.SessionInfo, error) {
	return collect(ctx, db.pool, scanEntry, listOrphans, max(limit, 0))
}
