package store

import (
	"database/sql"
	"errors"
)

// damageError is about a row that was read, and does not hold what was stored.
type damageError struct{ error }

func (e damageError) Unwrap() error { return e.error }

// IsDamage reports whether a commit or a tree node is missing or corrupt. After any other error, it may be sound.
func IsDamage(err error) bool {
	return errors.Is(err, sql.ErrNoRows) || errors.As(err, new(damageError))
}
