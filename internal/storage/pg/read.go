package pg

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

// plainSize is the size of a row's events. A compressed row starts with a zero and that size.
const plainSize = `CASE substring(e.data FOR 1) WHEN decode('00', 'hex')
	THEN ('x' || encode(substring(e.data FROM 2 FOR 4), 'hex'))::bit(32)::bigint ELSE length(e.data) END`

// walk goes from the row that holds one end of the events $2 to $3 towards the other end, until it
// has $4 bytes. The first row does not count, as most of it may be outside the range.
// A row comes in pieces, each with the size of the whole. A session with nothing in the range gives one with no data.
const walk = `SELECT s.last_seq, w.first_seq, coalesce(length(w.data), 0),
	substring(w.data FROM generate_series(1, greatest(length(w.data), 1), %[3]d) FOR %[3]d)
FROM sessions s LEFT JOIN LATERAL (
	WITH RECURSIVE walk AS (
		(SELECT first_seq, data, 0::bigint AS size FROM events
			WHERE session = s.num AND first_seq <= %[1]s::bigint AND $2::bigint <= s.last_seq ORDER BY first_seq DESC LIMIT 1)
		UNION ALL
		SELECT e.first_seq, e.data, walk.size + ` + plainSize + ` FROM walk, LATERAL (
			SELECT first_seq, data FROM events WHERE session = s.num AND %[2]s LIMIT 1
		) e WHERE walk.size < $4::bigint
	) SELECT * FROM walk
) w ON true WHERE s.id = $1`

var (
	walkForward  = fmt.Sprintf(walk, "$2", "first_seq > walk.first_seq AND first_seq <= $3::bigint ORDER BY first_seq", rows.PieceBytes)
	walkBackward = fmt.Sprintf(walk, "$3", "first_seq < walk.first_seq AND walk.first_seq > $2 ORDER BY first_seq DESC", rows.PieceBytes)
)

const selectKey = `SELECT coalesce((SELECT seq FROM prompt_keys WHERE session = s.num AND key = $2), 0) FROM sessions s WHERE id = $1`

// Read implements [store.Store]. A missing or damaged event is an error that names it.
func (v view) Read(ctx context.Context, id string, r store.Range) ([]*messages.Event, error) {
	return v.readPage(ctx, id, r, false)
}

// readPage skims if it is told to: see [rows.Page.Skim].
func (v view) readPage(ctx context.Context, id string, r store.Range, skim bool) (events []*messages.Event, err error) {
	err = v.pool.do(ctx, func(ctx context.Context, c *pgx.Conn) (err error) {
		events, err = read(ctx, c, id, r, skim)
		return err
	})
	return events, err
}

func read(ctx context.Context, c *pgx.Conn, id string, r store.Range, skim bool) ([]*messages.Event, error) {
	query, from, through := walkForward, min(r.After, math.MaxInt64)+1, cmp.Or(r.Through, math.MaxInt64)
	if r.Backward {
		query = walkBackward
	}
	if r.Bytes <= 0 {
		r.Bytes = 1 << 20
	}
	var page *rows.Page
	// A row is a little larger than its events, so a page may need a second, smaller query.
	for size := r.Bytes; ; size = r.Bytes/8 + 1 {
		var (
			lastSeq      uint64
			first        pgtype.Int8
			rowBytes     int
			data         pgtype.DriverBytes
			pieces       = joiner{skim: skim}
			found, added bool
		)
		result, _ := c.Query(ctx, query, asText(id), asSeq(from), asSeq(through), size)
		_, err := pgx.ForEachRow(result, []any{&lastSeq, &first, &rowBytes, &data}, func() error {
			if found = true; page == nil {
				page = rows.NewPage(id, r, lastSeq)
			}
			if !first.Valid || page.Done() {
				return nil
			}
			added = true
			return pieces.add(page, rows.Row{First: uint64(first.Int64), Data: data}, rowBytes)
		})
		switch {
		case err != nil:
			return nil, err
		case !found:
			return nil, rows.NotFound(id)
		case page.Done() || !added:
			return page.Finish()
		case r.Backward:
			through = page.Next()
		default:
			from = page.Next()
		}
	}
}

// joiner puts rows together from their pieces, which come in order.
type joiner struct {
	skim bool
	// owed is how much of the current row is yet to come, and whole has the rest unless the page can do without it.
	owed  int
	whole []byte
}

// add takes a piece of a row of so many bytes.
func (j *joiner) add(page *rows.Page, piece rows.Row, size int) error {
	if j.owed == 0 {
		switch {
		case j.skim && page.Skim(piece):
		case len(piece.Data) == size:
			return page.Add(piece)
		default:
			reclaim.Before(size)
			j.whole = make([]byte, 0, size)
		}
		j.owed = size
	}
	if j.owed -= len(piece.Data); j.whole == nil {
		return nil
	}
	if j.whole = append(j.whole, piece.Data...); j.owed > 0 {
		return nil
	}
	piece.Data, j.whole = j.whole, nil
	return page.Add(piece)
}

// Keyed implements [store.Store].
func (v view) Keyed(ctx context.Context, id, key string) (uint64, error) {
	return v.keyed(ctx, id, promptKey(key))
}

func (v view) keyed(ctx context.Context, id string, key []byte) (uint64, error) {
	seqs, err := collect(ctx, v.pool, pgx.RowTo[uint64], selectKey, asText(id), key)
	if err != nil {
		return 0, err
	}
	if len(seqs) == 0 {
		return 0, rows.NotFound(id)
	}
	return seqs[0], nil
}
