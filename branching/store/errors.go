package store

import (
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	codes "modernc.org/sqlite/lib"
)

// damageError means that a row was read, and is corrupt.
type damageError struct{ error }

func (e damageError) Unwrap() error { return e.error }

// IsDamage reports whether err means that a commit or a tree node is missing or corrupt. After any other error, the row
// may be intact.
func IsDamage(err error) bool {
	return errors.Is(err, sql.ErrNoRows) || errors.As(err, new(damageError))
}

// IsDiskFull reports whether err means that the database has no space to write.
func IsDiskFull(err error) bool {
	const postgresDiskFull = "53100"
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code == postgresDiskFull
	}
	// SHMSIZE is reported for the WAL's index, which grows with the WAL.
	return sqliteCode(err) == codes.SQLITE_FULL || sqliteCode(err) == codes.SQLITE_IOERR_SHMSIZE
}
