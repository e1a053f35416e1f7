package store

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	codes "modernc.org/sqlite/lib"
)

// IsDiskFull reports whether err comes from the database having no room to write.
func IsDiskFull(err error) bool {
	const postgresDiskFull = "53100"
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code == postgresDiskFull
	}
	// The second is for the log's index, which grows with the log.
	return sqliteCode(err) == codes.SQLITE_FULL || sqliteCode(err) == codes.SQLITE_IOERR_SHMSIZE
}
