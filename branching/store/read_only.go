package store

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"
	codes "modernc.org/sqlite/lib"
)

// emptyWrite changes nothing, but fails on a read-only database.
const emptyWrite = `UPDATE writers SET at = at WHERE false RETURNING at`

// CheckWritable checks that the database accepts writes. It waits for the write lock only after a write has failed.
func (s *Store) CheckWritable(ctx context.Context) error {
	err := s.backend.probeWrite(ctx)
	if isReadOnly(err) {
		s.reconnect()
		err = s.backend.probeWrite(ctx)
	}
	if err != nil || !s.unwritable.Load() {
		return err
	}
	// Only a real write shows that a disk has recovered. Reserving ids is a harmless write.
	err = s.Write(ctx, func(tx *Tx) error {
		s.ids = idRange{}
		_, err := tx.batch.newID()
		return err
	})
	if err != nil {
		return err
	}
	s.unwritable.Store(false)
	return nil
}

// reconnect closes the idle connections. A connection that was opened read-only stays so after a recovery.
func (s *Store) reconnect() {
	s.db.SetMaxIdleConns(0)
	s.db.SetMaxIdleConns(s.db.Stats().MaxOpenConnections)
}

// isReadOnly reports whether err says that the connection may not write.
func isReadOnly(err error) bool {
	const readOnlyTransaction, insufficientPrivilege = "25006", "42501"
	if reported, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reported.Code == readOnlyTransaction || reported.Code == insufficientPrivilege
	}
	return primaryCode(sqliteCode(err)) == codes.SQLITE_READONLY
}
