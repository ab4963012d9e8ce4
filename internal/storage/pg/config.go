package pg

import (
	"context"
	"errors"
	"fmt"
	neturl "net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConns   = 8
	connectTimeout = 5 * time.Second
)

// Every query here has one good plan, along an index. Left to choose, the planner would keep a
// plan that it made while the tables were empty. For the same reason some queries have an OFFSET 0,
// a coalesce or an appended empty string, which rules out another index or join.
// A level of synchronous_commit above "on" is the operator's to keep.
const settings = `
	SET search_path = agentruntime;
	SET default_transaction_isolation = 'read committed';
	SET idle_in_transaction_session_timeout = '5s';
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 5;
	SET plan_cache_mode = force_generic_plan; SET jit = off; SET max_parallel_workers_per_gather = 0;
	SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// Nothing of such a URL is shown, as any part of it may be a piece of the password.
var errURL = errors.New("the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with any of @ / ? # % and spaces in the password percent-encoded")

func parse(url string) (*pgxpool.Config, error) {
	url = strings.TrimSpace(url)
	if !unambiguous(url) {
		return nil, errURL
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		// The driver quotes the URL, and then says which option is wrong.
		i := strings.LastIndex(err.Error(), "`: ")
		if i < 0 || strings.Contains(err.Error(), "failed to parse as") {
			return nil, errURL
		}
		return nil, fmt.Errorf("the PostgreSQL URL is not valid: %s", err.Error()[i+len("`: "):])
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = defaultConns
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "agentruntime"
	}
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// A ping costs a round trip, and pool.do replaces a stale connection anyway.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return false }
	return config, nil
}

// configure returns the set-up of a connection that writes this format.
func configure(format int) func(context.Context, *pgx.Conn) error {
	return func(ctx context.Context, c *pgx.Conn) error {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		_, err := c.Exec(ctx, fmt.Sprintf("SET agentruntime.format = %d; %s", format, settings))
		return err
	}
}

// unambiguous reports whether it is clear where a URL's password ends. If it is not, a piece of
// the password could be taken for the host or the database, and be named in an error.
func unambiguous(url string) bool {
	scheme, rest, _ := strings.Cut(url, "://")
	if scheme != "postgres" && scheme != "postgresql" || strings.Contains(rest, "#") {
		return false
	}
	rest, query, _ := strings.Cut(rest, "?")
	authority, path, hasPath := strings.Cut(rest, "/")
	if strings.Count(authority, "@") > 1 || strings.Contains(path, "@") || !hasPath && strings.Contains(query, "@") {
		return false
	}
	options, err := neturl.ParseQuery(query)
	for key := range options {
		if strings.Contains(key, "@") {
			return false
		}
	}
	return err == nil
}
