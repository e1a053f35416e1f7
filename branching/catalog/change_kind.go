package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
)

var operationVerbs = map[string]string{
	iceberg.OperationAppend: "Append to", iceberg.OperationReplace: "Compact", iceberg.OperationDelete: "Delete from",
}

// classifyChange says which of a table's epochs a commit regenerates, and returns the verb of the commit's message. It
// trusts the snapshots' summaries. A merge checks the summaries against the manifests.
func classifyChange(
	ctx context.Context, files *tableio.Files, before, after *iceberg.Table, updates []iceberg.TableUpdate,
) (kind entry.ChangeKind, verb string, err error) {
	// CREATE OR REPLACE keeps the UUID. It shows as a removal of the current ref.
	if slices.ContainsFunc(updates, func(u iceberg.TableUpdate) bool {
		return u.Action == "remove-snapshot-ref" && u.RefName == iceberg.CurrentRef
	}) {
		return entry.NewDefinition, "Replace table", nil
	}
	if after.SameSnapshot(before) {
		if maps.Equal(before.Refs, after.Refs) && !slices.ContainsFunc(updates, isMoreThanExpiry) {
			return entry.NoNewEpoch, "Expire snapshots of", nil
		}
		return entry.NewRevision, "Update table", nil
	}
	kind, old := entry.NewRevision, before.Current()
	for s := range after.Ancestry(after.Current()) {
		keepsRows, err := files.KeepsRows(ctx, after, s)
		if err != nil {
			return kind, verb, err
		}
		operation := cmp.Or(operationVerbs[s.Operation()], "Overwrite")
		if !keepsRows {
			kind = entry.NewRowEpoch
		} else if s.MayBeAppend() {
			operation = operationVerbs[iceberg.OperationAppend]
		}
		verb = cmp.Or(verb, operation)
		if verb != operation && kind == entry.NewRowEpoch {
			verb = "Overwrite"
		}
		switch {
		case old == nil && s.ParentID == nil, old != nil && s.ParentID != nil && *s.ParentID == old.ID:
			return kind, verb, nil
		case s.ParentID == nil && before.Snapshot(s.ID) == nil:
			return entry.NewDefinition, "Replace table", nil
		}
	}
	return entry.NewLineage, "Set the current snapshot of", nil
}

func isMoreThanExpiry(u iceberg.TableUpdate) bool {
	return u.Action != "remove-snapshots" && u.Action != "remove-statistics" && u.Action != "remove-partition-statistics"
}
