package diff

import (
	"context"
	"slices"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
)

// ReadSide reads what one side did to a table's files since the base.
func ReadSide(
	ctx context.Context, files *tableio.Files, baseEntry, sideEntry *entry.Entry, base, table *iceberg.Table,
) (conflict.Side, error) {
	since := table.Since(base)
	side := conflict.Side{
		Complete:  since.Complete,
		SameEpoch: sideEntry.RowEpoch == baseEntry.RowEpoch,
		Rewound:   sideEntry.Lineage != baseEntry.Lineage,
	}
	var err error
	if side.FromBase, err = files.Diff(ctx, base, table); err != nil {
		return side, err
	}
	if side.NeedsSnapshots(since) {
		side.Snapshots, err = files.SnapshotDiffs(ctx, since, base)
	}
	return side, err
}

// gainedFiles reads what a table did since base, which may be nil. Snapshots are read only if some compacted.
func gainedFiles(
	ctx context.Context, files *tableio.Files, base, table *iceberg.Table,
) (side conflict.Side, err error) {
	if side.FromBase, err = files.Diff(ctx, base, table); err != nil || base == nil {
		return side, err
	}
	since := table.Since(base)
	if since.Complete && slices.ContainsFunc(since.Snapshots, func(s *iceberg.Snapshot) bool {
		return s.Operation() == iceberg.OperationReplace
	}) {
		side.Snapshots, err = files.SnapshotDiffs(ctx, since, base)
	}
	return side, err
}
