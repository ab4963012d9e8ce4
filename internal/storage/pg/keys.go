package pg

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/messages"
	"github.com/agentruntime/agentruntime/store"
)

const (
	selectPin = `SELECT value FROM pins WHERE key = $1`
	// DO NOTHING would return no row.
	insertPin = `INSERT INTO pins AS p (key, value) VALUES ($1, $2) ON CONFLICT (key) DO UPDATE SET value = p.value RETURNING value`
)

// The keys of prompts and of commands share a table, and their digests keep them apart.
func promptKey(key string) []byte  { return digest(key, "") }
func commandKey(key string) []byte { return digest(key, "command") }

// Commanded implements [store.Keeper].
func (v view) Commanded(ctx context.Context, id, key string) (*messages.CommandDone, error) {
	seq, err := v.keyed(ctx, id, commandKey(key))
	if err != nil || seq == 0 {
		return nil, err
	}
	events, err := v.Read(ctx, id, store.Range{After: seq - 1, Through: seq})
	if err != nil {
		return nil, err
	}
	if len(events) == 0 {
		// It was deleted and made again meanwhile.
		return nil, rows.NotFound(id)
	}
	return events[0].GetCommandDone(), nil
}

// Pin implements [store.Keeper].
func (v view) Pin(ctx context.Context, key, value string) (string, error) {
	query, args := selectPin, []any{commandKey(key)}
	if value != "" {
		query, args = insertPin, append(args, []byte(value))
	}
	values, err := collect(ctx, v.pool, pgx.RowTo[[]byte], query, args...)
	if err != nil || len(values) == 0 {
		return "", err
	}
	return string(values[0]), nil
}
