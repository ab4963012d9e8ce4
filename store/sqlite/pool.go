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
	// Reading the version opens the reader's files, while there are descriptors for them.
	readerOptions = commonOptions + "&mode=rw&_pragma=query_only(1)&_pragma=schema_version"
	// Each commit empties a reader's cache, so a large one would cost memory and save nothing.
	readerSetUp = "PRAGMA cache_size = 32"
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
	db   *sql.DB
	size int
	idle chan *conn
	// last has an idle connection that was used lately, and so has parsed the schema and its statements.
	last   chan *conn
	closed chan struct{}
	// setUp, unless it is empty, runs before each connection's first use. It would parse the schema, and so slow the start.
	setUp string
}

func openPool(ctx context.Context, path, options string, size int) (*pool, error) {
	uri := fileurl.Of(path)
	uri.RawQuery = options
	connector, err := engine.NewConnector(uri.String())
	if err != nil {
		return nil, err
	}
	p := &pool{db: sql.OpenDB(connector), idle: make(chan *conn, size), last: make(chan *conn, 1), closed: make(chan struct{})}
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
	c, err := p.take(ctx)
	if err != nil {
		return err
	}
	defer p.giveBack(c)
	if p.setUp != "" && c.prepared[p.setUp] == nil {
		if err := c.exec(p.setUp); err != nil {
			return err
		}
	}
	return use(c)
}

func (p *pool) take(ctx context.Context) (c *conn, err error) {
	select {
	case <-p.closed:
		return nil, errClosed
	case c = <-p.last:
		return c, nil
	default:
	}
	select {
	case c = <-p.last:
	case c = <-p.idle:
	case <-p.closed:
		err = errClosed
	case <-ctx.Done():
		err = ctx.Err()
	}
	return c, err
}

func (p *pool) giveBack(c *conn) {
	select {
	case p.last <- c:
	default:
		p.idle <- c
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
		var c *conn
		select {
		case c = <-p.last:
		case c = <-p.idle:
		}
		for _, stmt := range c.prepared {
			errs = append(errs, stmt.Close())
		}
		errs = append(errs, c.raw.Close())
	}
	return errors.Join(append(errs, p.db.Close())...)
}
