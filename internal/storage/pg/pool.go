package pg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// callTimeout frees a caller with no deadline from a connection that will never answer.
const callTimeout = 30 * time.Second

// pool adds to the driver's pool what an outage needs: no call and no Close waits for a silent
// server, and no dead connection keeps its place.
type pool struct {
	conns *pgxpool.Pool
	// where names the database in errors.
	where string
	alive context.Context
	end   context.CancelFunc
	// If commits is set, it is the same pool for those, and all other calls need a place in others.
	commits *pool
	others  chan struct{}
}

type call func(context.Context, *pgx.Conn) error

func newPool(config *pgxpool.Config, size int32) (*pool, error) {
	config = config.Copy()
	conn := config.ConnConfig
	p := &pool{where: fmt.Sprintf("PostgreSQL at %s/%s", net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))), conn.Database)}
	p.alive, p.end = context.WithCancel(context.Background())
	conn.DialFunc = p.dial
	config.MaxConns, config.MinConns, config.MinIdleConns = size, 0, 0
	var err error
	if p.conns, err = pgxpool.NewWithConfig(p.alive, config); err != nil {
		p.end()
		return nil, err
	}
	return p, nil
}

// putCommitsFirst keeps a connection for commits, however many other calls there are. If there is only one, a commit has it next.
func (p *pool) putCommitsFirst() {
	p.commits = new(*p)
	p.others = make(chan struct{}, max(p.conns.Config().MaxConns-1, 1))
}

func (p *pool) close() {
	// This says goodbye on the idle connections, which keeps the server's log quiet.
	for _, c := range p.conns.AcquireAllIdle(p.alive) {
		ctx, cancel := context.WithTimeout(p.alive, 100*time.Millisecond)
		_ = c.Hijack().Close(ctx)
		cancel()
	}
	p.end()
	p.conns.Close()
}

// do runs a call, which must be safe to repeat, within callTimeout.
func (p *pool) do(ctx context.Context, f call) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return p.doLong(ctx, f)
}

// doLong tries once more if the connection broke, as all have after the server's restart.
func (p *pool) doLong(ctx context.Context, f call) error {
	broke, err := p.try(ctx, f)
	if broke && ctx.Err() == nil {
		_, err = p.try(ctx, f)
	}
	switch {
	case err == nil:
		return nil
	case p.alive.Err() != nil:
		err = errClosed
	case ctx.Err() != nil && !errors.Is(err, ctx.Err()):
		err = fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	return p.explain(err)
}

func (p *pool) try(ctx context.Context, f call) (broke bool, err error) {
	if p.others != nil {
		select {
		case p.others <- struct{}{}:
			defer func() { <-p.others }()
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	c, err := p.conns.Acquire(ctx)
	if err != nil {
		return false, err
	}
	defer c.Release()
	if err = f(ctx, c.Conn()); err == nil || !c.Conn().IsClosed() && !demoted(err) {
		return false, err
	}
	// The driver would keep the connection's place in the pool for up to 15 seconds while it closes it.
	_ = c.Hijack().Close(ctx)
	if !errors.Is(ctx.Err(), context.Canceled) {
		p.conns.Reset()
	}
	return true, err
}

// demoted reports whether the server has become a standby. A new connection may find the primary.
func demoted(err error) bool {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	return ok && cause.Code == codeReadOnly
}

// dial makes a connection that ends with the pool, whatever the driver is waiting for.
func (p *pool) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.alive, cancel)()
	dialer := net.Dialer{KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 5}}
	conn, err := dialer.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &ownedConn{Conn: conn, disown: context.AfterFunc(p.alive, func() { _ = conn.Close() })}, nil
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c *ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

// exec runs one statement, and returns how many rows it touched.
func (p *pool) exec(ctx context.Context, query string, args ...any) (count int64, err error) {
	err = p.do(ctx, func(ctx context.Context, c *pgx.Conn) error {
		tag, err := c.Exec(ctx, query, args...)
		count = tag.RowsAffected()
		return err
	})
	return count, err
}

// collect runs one query, and scans each of its rows.
func collect[T any](ctx context.Context, p *pool, scan pgx.RowToFunc[T], query string, args ...any) (list []T, err error) {
	err = p.do(ctx, func(ctx context.Context, c *pgx.Conn) (err error) {
		result, _ := c.Query(ctx, query, args...)
		list, err = pgx.AppendRows([]T(nil), result, scan)
		return err
	})
	return list, err
}
