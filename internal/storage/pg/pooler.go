package pg

import (
	"context"
	"errors"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
)

const useSessionMode = "set the pooler's pool_mode to session, or connect to PostgreSQL directly"

var errPooled = errors.New("the connection goes through a pooler in transaction mode, such as PgBouncer, " +
	"which loses the settings, prepared statements and locks that the runtime keeps on it; " + useSessionMode)

// refusePooler fails if connections do not each keep a server process to themselves.
// It comes before any setting is made, as such a pooler would hand those to its other clients.
func refusePooler(ctx context.Context, config *pgconn.Config) error {
	first, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = first.Close(ctx) }()
	own, err := serverProcess(ctx, first, "")
	// A pooler makes up the number that it greets its clients with.
	if err != nil || own == strconv.FormatUint(uint64(first.PID()), 10) {
		return err
	}
	second, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return err
	}
	defer func() { _ = second.Close(ctx) }()
	// Whether the pooler gives out the process that was used last or the one that was used first, one of these shows it.
	other, err := serverProcess(ctx, second, "BEGIN;")
	if err != nil {
		return err
	}
	pooled := other == own
	if !pooled {
		again, err := serverProcess(ctx, first, "")
		if err != nil {
			return err
		}
		pooled = again != own
	}
	if _, err = serverProcess(ctx, second, "COMMIT;"); pooled {
		return errPooled
	}
	return err
}

func serverProcess(ctx context.Context, c *pgconn.PgConn, before string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	results, err := c.Exec(ctx, before+"SELECT pg_backend_pid()").ReadAll()
	if err != nil {
		return "", err
	}
	return string(results[len(results)-1].Rows[0][0]), nil
}
