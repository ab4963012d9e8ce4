package sqlite

import (
	"context"
	_ "embed" // for the schema
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
)

// applicationID is "AGRT". It marks a database as ours.
const applicationID = 0x41475254

//go:embed format1.sql
var format1 string

//go:embed format2.sql
var format2 string

// migrations returns the steps to the current format: step i takes format i to i+1.
// A step that was released never changes.
func migrations() []string { return []string{format1, format2} }

// inspect returns the format of the database, zero if it is missing or empty, and writes nothing.
func inspect(ctx context.Context, path string, newest int) (int, error) {
	size, err := fileSize(path)
	if err != nil {
		return 0, err
	}
	logSize, err := fileSize(path + "-wal")
	switch {
	case err != nil:
		return 0, err
	case size == 0 && logSize > 0:
		// SQLite would delete the write-ahead log, which is all that is left of the data.
		return 0, fmt.Errorf("%w: the file is empty or missing, but its -wal file is not", rows.ErrDamaged)
	case size == 0:
		return 0, nil
	case size == 1:
		// SQLite takes a file of one byte for an empty one.
		return 0, errForeign
	}

	// A connection that can write would fold the log into the file as it closes. Even one that
	// cannot leaves -wal and -shm files behind, unless it is immutable, and then it sees no log.
	options := commonOptions + "&mode=ro"
	if logSize == 0 {
		options += "&immutable=1"
	}
	p, err := openPool(ctx, path, options, 1)
	if err != nil {
		return 0, err
	}
	var id, format int
	var hasTables bool
	err = p.transact(ctx, beginRead, func(c *conn) error {
		// The schema is read only if the header is blank. It is slow to parse, and a newer one may be beyond this SQLite.
		if _, err := c.first("PRAGMA application_id", nil, &id); err != nil {
			return err
		}
		if _, err := c.first("PRAGMA user_version", nil, &format); err != nil || id != 0 || format != 0 {
			return err
		}
		hasTables, err = c.first("SELECT 1 FROM sqlite_schema", nil, new(int))
		return err
	})
	switch err = errors.Join(err, p.close()); {
	case err != nil:
		return 0, err
	case id == 0 && format == 0 && !hasTables:
		return 0, nil
	case id != applicationID || format < 1:
		return 0, errForeign
	case format > newest:
		return 0, fmt.Errorf("%w: it is format %d, and this version reads up to %d", ErrNewerFormat, format, newest)
	}
	return format, nil
}

func fileSize(path string) (int64, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// migrate takes the database from its format to the newest, or leaves it as it is.
func migrate(ctx context.Context, writer *pool, steps []string, format int) error {
	if format == len(steps) {
		return nil
	}
	err := writer.transact(ctx, beginWrite, func(c *conn) error {
		for _, step := range steps[format:] {
			if _, err := c.raw.ExecContext(ctx, step); err != nil {
				return err
			}
		}
		if format == 1 {
			if err := c.indexStates(); err != nil {
				return err
			}
		}
		return c.exec(fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps)))
	})
	if err != nil && format > 0 {
		return fmt.Errorf("the upgrade to format %d failed, so the version that wrote format %d can still use the database: %w",
			len(steps), format, err)
	}
	return err
}

// indexStates fills in what format 1 did not index, and SQL cannot read from an entry.
func (c *conn) indexStates() error {
	for after := ""; ; {
		var page []rows.Entry
		err := c.entries(listAll, []any{after}, func(entry rows.Entry) bool {
			page = append(page, entry)
			return len(page) < 1000
		})
		if err != nil || len(page) == 0 {
			return err
		}
		for _, entry := range page {
			h, err := c.lookup(entry.Session)
			if err != nil {
				return err
			}
			// A row that its own index has lost is left for the calls that meet it to report.
			if h != nil {
				state, mark := rows.Standing(entry.Decode())
				if err := c.exec(updateState, int64(state), mark, h.num); err != nil {
					return err
				}
				if err := c.shelve(h, state); err != nil {
					return err
				}
			}
			after = entry.Name
		}
	}
}
