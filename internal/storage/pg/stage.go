package pg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/core/reclaim"
	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

// The pieces of a huge row wait in settings that end with their transaction. A table would need a lock
// or a privilege, and would write a second copy of the text. So would an aggregate that sorts them.
const (
	// A piece may be long on its way, and the transaction holds no lock meanwhile.
	beginStaging = `BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'`
	stageCount   = `SELECT FROM set_config('agentruntime.row' || $1::integer, $2::integer::text, true)`
	stagePiece   = `SELECT FROM set_config('agentruntime.row' || $1::integer || '_' || $2::integer, encode($3, 'base64'), true)`
	// withStaged is an array of rows with the staged ones in place of its NULLs.
	withStaged = `ARRAY(SELECT coalesce(data, (
			SELECT string_agg(decode(current_setting('agentruntime.row' || n || '_' || piece), 'base64'), '')
			FROM (SELECT generate_series(1, current_setting('agentruntime.row' || n)::integer) AS piece ORDER BY piece) pieces))
		FROM unnest($%d::bytea[]) WITH ORDINALITY r (data, n) ORDER BY n)`
)

const (
	// hugeBytes is the size from which a row is worth the server's work of joining it.
	hugeBytes = 4 << 20
	// collections is how often at most the garbage is collected while one row is sent.
	collections = 8
)

// rowWriter is a statement that stores rows of events.
type rowWriter struct {
	plain, staged string
	// rows is the position of the argument that has them.
	rows int
}

func newRowWriter(query string, parameter int) rowWriter {
	staged := strings.Replace(query, fmt.Sprintf("$%d::bytea[]", parameter), fmt.Sprintf(withStaged, parameter), 1)
	return rowWriter{plain: query, staged: staged, rows: parameter - 1}
}

func isHuge(row []byte) bool { return len(row) > hugeBytes }

// writeRows is [collect] for a rowWriter. It sends huge rows ahead in pieces, as the driver copies each argument twice.
func writeRows[T any](ctx context.Context, p *pool, scan pgx.RowToFunc[T], w rowWriter, args ...any) (list []T, err error) {
	data, _ := args[w.rows].([][]byte)
	if !slices.ContainsFunc(data, isHuge) {
		return collect(ctx, p, scan, w.plain, args...)
	}
	// The pool closes a connection that a failure leaves inside its transaction.
	err = p.do(ctx, func(ctx context.Context, c *pgx.Conn) (err error) {
		if _, err := c.Exec(ctx, beginStaging); err != nil {
			return err
		}
		rest := slices.Clone(args)
		if rest[w.rows], err = stage(ctx, c, data); err != nil {
			return err
		}
		// The commit goes with the statement, so that a process that is paused holds no session's lock.
		var batch pgx.Batch
		batch.Queue(w.staged, rest...).Query(func(result pgx.Rows) (err error) {
			list, err = pgx.CollectRows(result, scan)
			return err
		})
		batch.Queue("COMMIT")
		return c.SendBatch(ctx, &batch).Close()
	})
	return list, err
}

// stage sends the huge rows, and returns the others in their places.
func stage(ctx context.Context, c *pgx.Conn, data [][]byte) ([][]byte, error) {
	left := slices.Clone(data)
	for i, row := range data {
		if !isHuge(row) {
			continue
		}
		count := 0
		for piece := range slices.Chunk(row, rows.PieceBytes) {
			// The driver's copies of the pieces would add up to the same two rows.
			if count++; count%(len(row)/rows.PieceBytes/collections+1) == 0 {
				reclaim.Before(len(row))
			}
			if _, err := c.Exec(ctx, stagePiece, i+1, count, piece); err != nil {
				return nil, err
			}
		}
		if _, err := c.Exec(ctx, stageCount, i+1, count); err != nil {
			return nil, err
		}
		left[i] = nil
	}
	return left, nil
}
