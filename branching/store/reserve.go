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

// Reserve is a file that holds some space on the disk of a SQLite database. When the disk is full, it gives
// that space to the writes that GC needs to free more. The zero Reserve, which is PostgreSQL's, holds nothing.
type Reserve struct{ path string }

// ReserveFor returns the reserve beside a result of FileOf.
func ReserveFor(databaseFile string) Reserve {
	if databaseFile == "" {
		return Reserve{}
	}
	return Reserve{databaseFile + "-reserve"}
}

// Fill takes as much of the reserve's space as the disk has.
func (r Reserve) Fill() error {
	if r.path == "" {
		return nil
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err == nil {
		// Zeros take no space on a file system that compresses.
		_, err = io.CopyN(file, rand.Reader, max(0, reserveBytes-size))
	}
	return errors.Join(err, file.Close())
}

// Spend calls write until it fails for another reason than a full disk, or the reserve is used up.
// It frees a little at a time, since other writers soon take what is left over.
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
