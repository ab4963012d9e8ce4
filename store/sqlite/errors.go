package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	engine "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/agentruntime/agentruntime/internal/storage/rows"
	"github.com/agentruntime/agentruntime/store"
)

// The errors of [Open] wrap these where they apply.
var (
	// ErrLocked means that another Store, in this process or another, has the folder open.
	ErrLocked = errors.New("the folder is in use by another runtime")
	// ErrNewerFormat means that a later version of this package wrote the database.
	ErrNewerFormat = errors.New("the database has a newer format")
)

var (
	errForeign = errors.New("the file is not an agentruntime database")
	errClosed  = errors.New("the store is closed")
)

// explain adds the file and the next step to an error, unless it is about a session or a cursor alone.
func explain(path string, err error) error {
	if err == nil || errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrFenced) || errors.Is(err, store.ErrCursor) {
		return err
	}
	if step := nextStep(err); step != "" {
		return fmt.Errorf("%s: %w; %s", path, err, step)
	}
	return fmt.Errorf("%s: %w", path, err)
}

func nextStep(err error) string {
	code := resultCode(err)
	_, isPathError := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, ErrLocked):
		return "stop that one, or use another folder"
	case errors.Is(err, ErrNewerFormat):
		return "it was left unchanged: upgrade agentruntime, or use another folder"
	case errors.Is(err, errForeign):
		return "it was left unchanged: move it away, or use another folder"
	case errors.Is(err, rows.ErrDamaged), code == codes.SQLITE_CORRUPT, code == codes.SQLITE_NOTADB:
		return "restore the damaged file from a backup, or move it and its -wal file away to start with no sessions"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), code == codes.SQLITE_FULL:
		return "free some disk space and try again"
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS),
		code == codes.SQLITE_READONLY, code == codes.SQLITE_PERM:
		return "make the folder and its files writable by this user, or use another folder"
	case code == codes.SQLITE_BUSY, code == codes.SQLITE_LOCKED:
		return "close the other program that has the database open, and try again"
	case code == codes.SQLITE_IOERR:
		return "check that the disk has free space and is working, and try again"
	case isPathError, code == codes.SQLITE_CANTOPEN:
		return "check that the store's folder is a folder that this user can write to, or use another"
	}
	return ""
}

// resultCode returns SQLite's primary result code, or zero if the error is not from SQLite.
func resultCode(err error) int {
	if cause, ok := errors.AsType[*engine.Error](err); ok {
		return cause.Code() & 0xff
	}
	return 0
}
