package pg

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// The advisory locks. Their upper half is "AGRT".
const (
	lockMigration int64 = 0x41475254<<32 + iota
	// lockEntry is held while a node or a holder comes in, so that each sees the other.
	lockEntry
	// lockHolder is held by the holder's connection, and shows that its process lives.
	lockHolder
)

//go:embed format1.sql
var format1 string

//go:embed format2.sql
var format2 string

// migrations returns the steps to the current format: step i takes format i to i+1.
// A step that was released never changes.
func migrations() []string { return []string{format1, format2} }

// migrate takes the database to the newest format, or leaves it as it is.
func (db *DB) migrate(ctx context.Context, steps []string) error {
	err := db.tryMigrate(ctx, steps)
	if !errors.Is(err, errOlderHolder) {
		return err
	}
	// It may have been killed. The wait that shows this is too long for a transaction.
	if err := db.evictDeadHolder(ctx); err != nil {
		return err
	}
	return db.tryMigrate(ctx, steps)
}

func (db *DB) tryMigrate(ctx context.Context, steps []string) error {
	return db.pool.doLong(ctx, func(ctx context.Context, c *pgx.Conn) error {
		if encoding := c.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
			return fmt.Errorf("its encoding %s cannot hold every name; create a database with ENCODING 'UTF8'", encoding)
		}
		return pgx.BeginFunc(ctx, c, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock($1)`, lockMigration); err != nil {
				return err
			}
			format, err := inspect(ctx, tx)
			switch {
			case err != nil, format == len(steps):
				return err
			case format > len(steps):
				return fmt.Errorf("%w: it is format %d, and this version reads up to %d", ErrNewerFormat, format, len(steps))
			case format > 0:
				if err := excludeOlder(ctx, tx, format, len(steps)); err != nil {
					return err
				}
			}
			for _, step := range steps[format:] {
				_, err := tx.Exec(ctx, step)
				if err == nil && step == format2 {
					err = indexStates(ctx, tx)
				}
				if err != nil {
					return fmt.Errorf("the schema agentruntime could not be brought to format %d, and is unchanged: %w", len(steps), err)
				}
			}
			_, err = tx.Exec(ctx, `UPDATE format SET version = $1`, len(steps))
			return err
		})
	})
}

// inspect returns the format, and makes the schema if there is none. It reads the catalog's tables,
// as the server's cache of them may be from before the wait for the lock.
func inspect(ctx context.Context, tx pgx.Tx) (format int, err error) {
	var hasSchema, hasFormat bool
	err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'agentruntime'),
		EXISTS (SELECT FROM pg_tables WHERE schemaname = 'agentruntime' AND tablename = 'format')`).Scan(&hasSchema, &hasFormat)
	switch {
	case err != nil:
	case hasFormat:
		err = tx.QueryRow(ctx, `SELECT version FROM agentruntime.format WHERE version > 0`).Scan(&format)
	case !hasSchema:
		// IF NOT EXISTS would ask for a privilege that the owner of a schema made for it may lack.
		_, err = tx.Exec(ctx, `CREATE SCHEMA agentruntime`)
	}
	return format, err
}
