package laketest

import (
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

// OK requires that there is no error.
func (l *Lake) OK(err error) {
	l.T.Helper()
	require.NoError(l.T, err)
}

// Refused requires an error of the kind, which contains text.
func (l *Lake) Refused(err error, kind fault.Kind, text string) {
	l.T.Helper()
	require.ErrorContains(l.T, err, text)
	require.Equal(l.T, kind, fault.KindOf(err), err.Error())
}

// ErrorOf drops a call's result.
func ErrorOf[T any](_ T, err error) error { return err }
