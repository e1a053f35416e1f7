package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/iceberg/warehouse/cloud"
	"github.com/icefork/icefork/server"
)

// storageSettings say where the tables' files are.
type storageSettings struct {
	warehouse string
	allowed   []string
	clouds    cloud.Clouds
}

func (s *storageSettings) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&s.warehouse, "warehouse", "",
		"where the tables' files are: a folder, or a file://, s3://, gs:// or abfss:// URL (default: warehouse in the data dir)")
	flags.StringArrayVar(&s.allowed, "allow-location", nil, "another root that tables may use; repeatable")
	flags.StringVar(&s.clouds.S3Options.Addressing, "s3-addressing", "",
		"where a bucket's name goes in an S3 URL: path or virtual (default: path for a custom endpoint, virtual for AWS)")
	flags.StringVar(&s.clouds.S3Options.ClientEndpoint, "s3-client-endpoint", "", "the S3 endpoint that engines are told to use (default: the server's own)")
}

func (s *storageSettings) open(ctx context.Context, dataDir string) (*warehouse.Warehouse, error) {
	if !slices.Contains([]string{"", "path", "virtual"}, s.clouds.S3Options.Addressing) {
		return nil, usageErrorf("--s3-addressing is path or virtual, not %q", s.clouds.S3Options.Addressing)
	}
	return warehouse.OpenWith(ctx, s.clouds.Open, cmp.Or(s.warehouse, filepath.Join(dataDir, "warehouse")), s.allowed)
}

// apply gives the server's options their ways to delegate access to files.
func (s *storageSettings) apply(_ context.Context, _ *warehouse.Warehouse, options *server.Options) error {
	options.Storage.Settings = s.clouds.ClientSettings()
	return nil
}
