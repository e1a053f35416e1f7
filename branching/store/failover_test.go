package store

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestALostRevisionOfTheDirectoryIsNotGivenOutAgain(t *testing.T) {
	s := newStore(t)
	var revised [2]Directory
	for i := range revised {
		s.sql(`UPDATE directory SET revision = 1`)
		s.write(func(tx *Tx) (err error) {
			revised[i], err = tx.ReviseDirectory(t.Context())
			return err
		})
		require.Greater(t, revised[i].Revision, int64(1))
	}
	require.NotEqual(t, revised[0].Revision, revised[1].Revision)
}
