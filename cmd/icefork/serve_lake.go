package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
)

// lakeSettings say where a lake is: its database and its warehouse.
type lakeSettings struct {
	dataDir, database string
	storage           storageSettings
}

func (s *lakeSettings) addFlags(flags *pflag.FlagSet) {
	flags.Var(dataDirFlag(&s.dataDir), "data-dir", "the home of the default database and warehouse")
	flags.Var(locationFlag(&s.database), "database", "a postgres:// URL or a SQLite file (default: icefork.db in the data dir)")
	s.storage.addFlags(flags)
}

func (s *lakeSettings) databaseAddress() string {
	return cmp.Or(s.database, filepath.Join(s.dataDir, "icefork.db"))
}

// openLake creates the lake if there is none.
func (s *lakeSettings) openLake(ctx context.Context) (lake *branching.Lake, closeLake func() error, err error) {
	files, err := s.storage.open(ctx, s.dataDir)
	if err != nil {
		return nil, nil, err
	}
	database, err := store.Open(ctx, s.databaseAddress())
	if err != nil {
		return nil, nil, errors.Join(err, files.Close())
	}
	closeLake = func() error { return errors.Join(database.Close(), files.Close()) }
	if lake, err = branching.Open(ctx, database, iceberg.NewFiles(files), time.Now); err != nil {
		return nil, nil, errors.Join(err, closeLake())
	}
	return lake, closeLake, nil
}
