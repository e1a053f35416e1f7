package reach

import (
	"errors"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/tableio"
)

// IsDamage reports whether a file or a row is missing or malformed, as opposed to unreadable for the moment.
func IsDamage(err error) bool { return tableio.IsBadFile(err) || store.IsDamage(err) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that a retry will not cure.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether an error was marked by Permanent.
func IsPermanent(err error) bool { return errors.As(err, new(permanentError)) }
