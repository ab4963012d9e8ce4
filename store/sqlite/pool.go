package sqlite

import (
	"context"
	"database/sql"
	"errors"

	engine "modernc.org/sqlite"

	"github.com/agentruntime/agentruntime/internal/core/fileurl"
)

const (
	// Only another program, such as the sqlite3 shell, can make a connection wait.
	busyMillis    = "2000"
	commonOptions = "_pragma=busy_timeout(" + busyMillis + ")"
	// Each commit empties a reader's cache, so a large one would cost memory and save nothing.
	readerOptions = commonOptions + "&mode=rw&_pragma=query_only(1)&_pragma=cache_size(32)"
	// On macOS only fullfsync reaches the disk. The size limit shrinks the log after a large commit.
	writerOptions = commonOptions + "&mode=rw&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=fullfsync(1)&_pragma=journal_size_limit(16777216)&_pragma=secure_delete(1)"
	// This lets a new file shrink. It would write to an old one, which must stay as it is if its upgrade fails.
	newFileOptions = "&_pragma=auto_vacuum(incremental)"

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
	uri := fileurl.Of(path)
	uri.RawQuery = options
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

// borrow lends a connection. The context ends only the wait for it: a commit that is
// interrupted would leave its caller in doubt.
func (p *pool) borrow(ctx context.Context, use func(*conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case c := <-p.idle:
		defer func() { p.idle <- c }()
		return use(c)
	case <-p.closed:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pool) transact(ctx context.Context, begin string, do func(*conn) error) error {
	return p.borrow(ctx, func(c *conn) error { return c.transact(begin, do) })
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
