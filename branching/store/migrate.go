package store

import (
	"context"
	"database/sql"
	"embed"
	"math"

	"github.com/jmoiron/sqlx"
	"github.com/pressly/goose/v3"

	"github.com/icefork/icefork/spec/fault"
)

// The migrations are written in PostgreSQL's dialect, and numbered from 1 without gaps.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

const (
	selectSchema = `SELECT MAX(version_id) FROM schema_versions`
	latestSchema = math.MaxInt64
)

func checkSchema(stored, known int64) error {
	if stored > known {
		return fault.Unavailable.Errorf("a newer Icefork wrote it (schema %d; this one knows %d): upgrade Icefork",
			stored, known)
	}
	return nil
}

// migrate brings a database up to a version, and returns its version afterwards.
func migrate(ctx context.Context, db *sqlx.DB, backend backend, version int64) (int64, error) {
	scripts, err := migrationScripts()
	if err != nil {
		return 0, err
	}
	version = min(version, int64(len(scripts)))
	if err := db.PingContext(ctx); err != nil {
		return 0, err
	}
	var stored int64
	if db.GetContext(ctx, &stored, selectSchema) == nil && stored >= version {
		return stored, checkSchema(stored, int64(len(scripts)))
	}

	migrations := make([]*goose.Migration, version)
	for i := range migrations {
		migrations[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, backend.translate(scripts[i]))
			return err
		}}, nil)
	}
	provider, err := goose.NewProvider(backend.dialect(), db.DB, nil,
		goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true), goose.WithTableName("schema_versions"))
	if err != nil {
		return 0, err
	}
	return version, backend.withMigrationLock(ctx, func() error {
		_, err := provider.Up(ctx)
		return err
	})
}

// migrationScripts returns the migration to each version, from 1.
func migrationScripts() ([]string, error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return nil, err
	}
	scripts := make([]string, len(files))
	for i, file := range files {
		script, err := migrationFiles.ReadFile("migrations/" + file.Name())
		if err != nil {
			return nil, err
		}
		scripts[i] = string(script)
	}
	return scripts, nil
}
