package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	engine "modernc.org/sqlite"
)

const (
	// Only another program, such as the sqlite3 shell, can make a connection wait.
	commonOptions = "_pragma=busy_timeout(2000)"
	readerOptions = commonOptions + "&mode=rw&_pragma=query_only(1)"
	// On macOS only fullfsync reaches the disk. The size limit shrinks the log after a large commit.
	writerOptions = commonOptions + "&mode=rw&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=fullfsync(1)&_pragma=journal_size_limit(16777216)"

	beginRead  = "BEGIN"
	beginWrite = "BEGIN IMMEDIATE"
)

// pool lends out a fixed set of connections. Unlike the pool of database/sql it keeps each one's
// prepared statements at hand, and starts no goroutine for a transaction or a query.
type pool struct {
	db     *sql.DB
	size   int
	idle   chan *conn
	closed chan struct{}
}

func openPool(ctx context.Context, path, options string, size int) (*pool, error) {
	// A Windows path has no leading slash, and a URI needs one.
	uri := url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: options}
	if !strings.HasPrefix(uri.Path, "/") {
		uri.Path = "/" + uri.Path
	}
	connector, err := engine.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	p := &pool{db: sql.OpenDB(connector), idle: make(chan *conn, size), closed: make(chan struct{})}
	for ; p.size < size; p.size++ {
		raw, err := p.db.Conn(ctx)
		if err != nil {
			_ = p.close()
			return nil, err
		}
		p.idle <- &conn{raw: raw, prepared: map[string]*sql.Stmt{}}
	}
	return p, nil
}

// transact commits what do does, or nothing if it fails. The context ends only the wait for a
// connection: a commit that is interrupted would leave its caller in doubt.
func (p *pool) transact(ctx context.Context, begin string, do func(*conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var c *conn
	select {
	case c = <-p.idle:
	case <-p.closed:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	committed := false
	defer func() {
		if !committed {
			// This fails if SQLite has already rolled back, as it may on a full disk.
			_ = c.exec("ROLLBACK")
		}
		p.idle <- c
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

func (p *pool) close() error {
	if p == nil {
		return nil
	}
	close(p.closed)
	var errs []error
	for range p.size {
		c := <-p.idle
		for _, stmt := range c.prepared {
			errs = append(errs, stmt.Close())
		}
		errs = append(errs, c.raw.Close())
	}
	return errors.Join(append(errs, p.db.Close())...)
}

// conn is a connection that prepares each statement once.
type conn struct {
	raw      *sql.Conn
	prepared map[string]*sql.Stmt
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
