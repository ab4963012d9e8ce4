package pg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/store"
)

var (
	// ErrNewerFormat means that a later version wrote the database.
	ErrNewerFormat = errors.New("the database has a newer format")
	// ErrLocked means that a single runtime has the database, or that a cluster has it and a single
	// runtime asked, or that it needs an upgrade while an older version has it.
	ErrLocked = errors.New("the database is in use")
	// ErrNameInUse means that another node has the name, and a live lease.
	ErrNameInUse = errors.New("another node has this name")
	// ErrLeaseLost means that a node's lease has run out. It must join again, with a new id.
	ErrLeaseLost = errors.New("the node's lease has run out")

	errClosed = errors.New("the store is closed")
)

// PostgreSQL's error codes.
const (
	codeReadOnly     = "25006"
	codeNoDatabase   = "3D000"
	codeNoPrivilege  = "42501"
	codeLockTimeout  = "55P03"
	codeDiskFull     = "53100"
	codeTooManyConns = "53300"
	codeNoTable      = "42P01"
	codeNoStatement  = "26000"
	codeHasStatement = "42P05"
	classLogin       = "28"
)

// uniqueName is the constraint that keeps sessions' names apart.
const uniqueName = "sessions_name_key"

func violates(err error, constraint string) bool {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	return ok && cause.ConstraintName == constraint
}

// explain adds the database and the next step to an error, unless it is about a session alone.
func (p *pool) explain(err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrFenced) {
		return err
	}
	step := nextStep(err)
	if failed, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		err = connectError{failed.Unwrap()}
	}
	if step != "" {
		return fmt.Errorf("%s: %w; %s", p.where, err, step)
	}
	return fmt.Errorf("%s: %w", p.where, err)
}

// connectError leaves behind the driver's error, which holds the password in a field, and has a
// line for each try at each address.
type connectError struct{ tries error }

func (e connectError) Unwrap() error { return e.tries }

func (e connectError) Error() string {
	text := e.tries.Error()
	return "cannot connect: " + strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:])
}

func nextStep(err error) string {
	var code string
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok {
		code = cause.Code
	}
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case errors.Is(err, ErrNewerFormat):
		return "it was left unchanged: upgrade agentruntime, or use another database"
	case errors.Is(err, rows.ErrDamaged):
		return "restore the database from a backup, or delete the session"
	case strings.HasPrefix(code, classLogin):
		return "check the user and password in the URL, and the server's pg_hba.conf"
	case code == codeNoDatabase:
		return "create the database, or name another in the URL"
	case code == codeNoPrivilege:
		return "grant this user CREATE on the database, or make it the owner of a schema named agentruntime"
	case code == codeReadOnly:
		return "use the primary server, not a standby"
	case code == codeLockTimeout:
		return "another program, such as a backup, has locked a table; try again when it has ended"
	case code == codeDiskFull:
		return "free some space on the server's disk and try again"
	case code == codeTooManyConns:
		return "raise the server's max_connections, or lower pool_max_conns in the URL"
	case code == codeNoTable, code == codeNoStatement, code == codeHasStatement:
		return "if the connection goes through a pooler in transaction mode, such as PgBouncer, " + useSessionMode
	case connecting, errors.Is(err, context.DeadlineExceeded):
		return "check that the server is running and can be reached, and try again"
	}
	return ""
}
