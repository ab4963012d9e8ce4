package pg

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

var errOlderHolder = fmt.Errorf("%w by a runtime of an older version", ErrLocked)

// excludeOlder fails while any runtime can write, and keeps all out until the transaction ends.
// After that, the triggers of format2.sql keep out the older ones.
func excludeOlder(ctx context.Context, tx pgx.Tx, from, to int) error {
	var held bool
	var nodes []string
	var batch pgx.Batch
	batch.Queue(lockForEntry, lockEntry)
	// A node whose row is gone can never renew its lease, however long it was paused.
	batch.Queue(removeExpired)
	batch.Queue(`SELECT EXISTS (SELECT FROM holder), ARRAY(SELECT name FROM nodes ORDER BY name)`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&held, &nodes) })
	// A node keeps the secret that it read at its start, so an older one can no longer call its peers.
	batch.Queue(`DELETE FROM secret`)
	// An upgrade that waits for a table, as behind a backup, would look like a hang.
	batch.Queue(`SET LOCAL lock_timeout = '10s'`)
	if err := tx.SendBatch(ctx, &batch).Close(); err != nil {
		return err
	}
	refusal := fmt.Sprintf("so it was not upgraded from format %d to %d", from, to)
	switch {
	case len(nodes) > 0:
		return fmt.Errorf("%w by nodes of an older version that hold a lease (%s), %s; "+
			"stop them all, wait for the lease of any that was killed to run out, and start this version again",
			ErrLocked, strings.Join(nodes, ", "), refusal)
	case held:
		return fmt.Errorf("%w, %s; stop that runtime, and start this version again", errOlderHolder, refusal)
	}
	return nil
}

const putStates = `WITH marked AS (UPDATE sessions SET mark = ($3::bigint[])[array_position($1::text[], name)] WHERE name = ANY ($1::text[]))
	INSERT INTO labels (name, label) SELECT * FROM unnest($1, $2::bytea[])`

// indexStates gives each session of format 1 its mark and the label of its state, which only its decoded entry can tell.
func indexStates(ctx context.Context, tx pgx.Tx) error {
	for after := ""; ; {
		result, _ := tx.Query(ctx, listAll, after, 1000, nil, nil)
		page, err := pgx.CollectRows(result, scanEntry)
		if err != nil || len(page) == 0 {
			return err
		}
		names, labels, marks := make([]string, len(page)), make([][]byte, len(page)), make([]int64, len(page))
		for i, info := range page {
			state, mark := rows.Standing(info)
			names[i], labels[i], marks[i] = info.GetName(), stateLabel(state), mark
		}
		if _, err := tx.Exec(ctx, putStates, names, labels, marks); err != nil {
			return err
		}
		after = names[len(names)-1]
	}
}
