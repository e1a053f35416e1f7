package catalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
)

var operationVerbs = map[string]string{
	iceberg.OperationAppend: "Append to", iceberg.OperationReplace: "Compact", iceberg.OperationDelete: "Delete from",
}

// impactOf says which of its tokens a commit costs a table, and names the commit.
// It goes by the snapshots' own summaries. A merge checks those against the manifests.
func impactOf(before, after *iceberg.Table, updates []iceberg.TableUpdate) (impact entry.Impact, verb string) {
	// CREATE OR REPLACE keeps the UUID. It shows as a removal of the current ref.
	if slices.ContainsFunc(updates, func(u iceberg.TableUpdate) bool {
		return u.Action == "remove-snapshot-ref" && u.RefName == iceberg.CurrentRef
	}) {
		return entry.NewDefinition, "Replace table"
	}
	if after.SameSnapshot(before) {
		if maps.Equal(before.Refs, after.Refs) && !slices.ContainsFunc(updates, isMoreThanExpiry) {
			return entry.Housekeeping, "Expire snapshots of"
		}
		return entry.NewRevision, "Update table"
	}
	impact, old := entry.NewRevision, before.Current()
	for s := range after.Ancestry(after.Current()) {
		operation := cmp.Or(operationVerbs[s.Operation()], "Overwrite")
		if !s.KeepsRows() {
			impact = entry.NewRowEpoch
		}
		if verb = cmp.Or(verb, operation); verb != operation && impact == entry.NewRowEpoch {
			verb = "Overwrite"
		}
		switch {
		case old == nil && s.ParentID == nil, old != nil && s.ParentID != nil && *s.ParentID == old.ID:
			return impact, verb
		case s.ParentID == nil && before.Snapshot(s.ID) == nil:
			return entry.NewDefinition, "Replace table"
		}
	}
	return entry.NewLineage, "Set the current snapshot of"
}

func isMoreThanExpiry(u iceberg.TableUpdate) bool {
	return u.Action != "remove-snapshots" && u.Action != "remove-statistics" && u.Action != "remove-partition-statistics"
}
