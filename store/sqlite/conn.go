package sqlite

import (
	"context"
	"database/sql"
)

// conn is a connection that prepares each statement once.
type conn struct {
	raw      *sql.Conn
	prepared map[string]*sql.Stmt
}

// transact commits what do does, or nothing if it fails.
func (c *conn) transact(begin string, do func(*conn) error) error {
	committed := false
	defer func() {
		if !committed {
			// This fails if SQLite has already rolled back, as it may on a full disk.
			_ = c.exec("ROLLBACK")
		}
	}()
	if err := c.exec(begin); err != nil {
		return err
	}
	if err := do(c); err != nil {
		return err
	}
	err := c.exec("COMMIT")
	committed = err == nil
	return err
}

func (c *conn) prepare(query string) (*sql.Stmt, error) {
	if stmt, ok := c.prepared[query]; ok {
		return stmt, nil
	}
	stmt, err := c.raw.PrepareContext(context.Background(), query)
	if err == nil {
		c.prepared[query] = stmt
	}
	return stmt, err
}

func (c *conn) exec(query string, args ...any) error {
	stmt, err := c.prepare(query)
	if err == nil {
		_, err = stmt.Exec(args...)
	}
	return err
}

// each scans the rows of a query into dest, and calls visit after each until it wants no more.
func (c *conn) each(query string, args, dest []any, visit func() (more bool, err error)) error {
	stmt, err := c.prepare(query)
	if err != nil {
		return err
	}
	result, err := stmt.Query(args...)
	if err != nil {
		return err
	}
	defer func() { _ = result.Close() }()
	for result.Next() {
		if err := result.Scan(dest...); err != nil {
			return err
		}
		if more, err := visit(); !more || err != nil {
			return err
		}
	}
	return result.Err()
}

// first scans the first row of a query into dest, if there is one.
func (c *conn) first(query string, args []any, dest ...any) (found bool, err error) {
	err = c.each(query, args, dest, func() (bool, error) {
		found = true
		return false, nil
	})
	return found, err
}
