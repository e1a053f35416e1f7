package store

import (
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// IsDiskFull reports whether err comes from the database having no room to write.
func IsDiskFull(err error) bool {
	const postgresDiskFull = "53100"
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code == postgresDiskFull
	}
	reported, ok := errors.AsType[*driver.Error](err)
	// The second is for the log's index, which grows with the log.
	return ok && (reported.Code() == codes.SQLITE_FULL || reported.Code() == codes.SQLITE_IOERR_SHMSIZE)
}
