package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/server"
)

// storageSettings say where the tables' files are.
type storageSettings struct {
	warehouse string
	allowed   []string
}

func (s *storageSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.warehouse, "warehouse", "", "the folder or file:// URL of the tables' files (default: warehouse in the data dir)")
	flags.StringArrayVar(&s.allowed, "allow-location", nil, "another root that tables may use; repeatable")
}

func (s *storageSettings) open(ctx context.Context, dataDir string) (*warehouse.Warehouse, error) {
	return warehouse.Open(ctx, cmp.Or(s.warehouse, filepath.Join(dataDir, "warehouse")), s.allowed)
}

// apply gives the server's options their ways to delegate access to files.
func (s *storageSettings) apply(_ context.Context, _ *warehouse.Warehouse, _ *server.Options) error {
	return nil
}
