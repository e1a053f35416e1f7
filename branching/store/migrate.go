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

// migrate brings a database up to a version, and returns the one that it has then.
func migrate(ctx context.Context, db *sqlx.DB, backend backend, version int64) (int64, error) {
	files, err := migrationFiles.ReadDir("migrations")
	if err != nil {
		return 0, err
	}
	version = min(version, int64(len(files)))
	if err := db.PingContext(ctx); err != nil {
		return 0, err
	}
	var stored int64
	if db.GetContext(ctx, &stored, selectSchema) == nil && stored >= version {
		return stored, checkSchema(stored, int64(len(files)))
	}

	migrations := make([]*goose.Migration, version)
	for i := range migrations {
		script, err := migrationFiles.ReadFile("migrations/" + files[i].Name())
		if err != nil {
			return 0, err
		}
		migrations[i] = goose.NewGoMigration(int64(i+1), &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, backend.translate(string(script)))
			return err
		}}, nil)
	}
	provider, err := goose.NewProvider(backend.dialect(), db.DB, nil,
		goose.WithGoMigrations(migrations...), goose.WithDisableGlobalRegistry(true), goose.WithTableName("schema_versions"))
	if err != nil {
		return 0, err
	}
	return version, backend.alone(ctx, func() error {
		_, err := provider.Up(ctx)
		return err
	})
}
