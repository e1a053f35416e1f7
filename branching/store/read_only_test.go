package store

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/spec/fault"
)

// setWriteVersion changes a byte of a SQLite file's header. Above 2 the file is read-only, even for root.
func setWriteVersion(t *testing.T, path string, version byte) {
	const offset = 18
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	require.NoError(t, err)
	_, err = file.WriteAt([]byte{version}, offset)
	require.NoError(t, errors.Join(err, file.Close()))
}

func TestAReadOnlySQLiteFileIsUnavailableForWritesUntilItIsWritable(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lake.db")
	s := openStore(t, path)
	s.write(put("main", "before"))
	require.NoError(t, s.Close())
	setWriteVersion(t, path, 3)

	s = openStore(t, path)
	require.ErrorContains(t, s.CheckWritable(t.Context()), "readonly")
	for _, err := range s.inOneBatch(put("main", "a"), put("main", "b")) {
		require.Equal(t, fault.Unavailable, fault.KindOf(err))
		require.ErrorContains(t, err, "is read-only")
	}
	s.requireKeys("main", "before")

	setWriteVersion(t, path, 2)
	s.write(put("main", "after"))
	require.NoError(t, s.CheckWritable(t.Context()))
	s.requireKeys("main", "before", "after")
}

func TestTheCheckForWritingWaitsForNoWrite(t *testing.T) {
	s := newStore(t)
	s.write(then(put("main", "a"), func(*Tx) error { return s.CheckWritable(t.Context()) }))
}
