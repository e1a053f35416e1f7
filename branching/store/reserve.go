package store

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// reserveBytes is twice what SQLite's log grows to between checkpoints.
	reserveBytes = 8 << 20
	reserveStep  = 512 << 10
)

// FileOf returns the absolute path of the SQLite file at an address, or "" for PostgreSQL.
func FileOf(address string) (string, error) {
	if strings.Contains(address, "://") {
		return "", nil
	}
	return filepath.Abs(address)
}

// Reserve is a file that holds some space on the disk of a SQLite database. When the disk is full, the reserve shrinks
// so that GC can make the writes that it needs to free more. The zero Reserve, for PostgreSQL, holds nothing.
type Reserve struct{ path string }

// ReserveFor returns the reserve beside a result of FileOf.
func ReserveFor(databaseFile string) Reserve {
	if databaseFile == "" {
		return Reserve{}
	}
	return Reserve{databaseFile + "-reserve"}
}

// Fill grows the reserve to its full size, or as far as the disk allows.
func (r Reserve) Fill() error {
	if r.path == "" {
		return nil
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	// Zeros take no space on a file system that compresses.
	_, err = io.CopyN(file, rand.Reader, max(0, reserveBytes-size))
	return errors.Join(err, file.Close())
}

// Spend calls write, and retries it with a smaller reserve while the disk is full. It frees a little at a time, since
// other writers soon use any spare space.
func (r Reserve) Spend(write func() error) error {
	for {
		err := write()
		if !IsDiskFull(err) || !r.shrink() {
			return err
		}
	}
}

func (r Reserve) shrink() bool {
	info, err := os.Stat(r.path)
	return err == nil && info.Size() > 0 && os.Truncate(r.path, max(0, info.Size()-reserveStep)) == nil
}
