package branching

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// party is one side of a merge, as a message names it.
type party struct {
	name string
	head *store.Commit
}

var reasonHeadlines = map[string]string{
	spec.ReasonBothChanged:       "changed on both sides",
	spec.ReasonBothCreated:       "created on both sides",
	spec.ReasonDeletedAndChanged: "dropped on one side and changed on the other",
	spec.ReasonNamespaceDeleted:  "in a namespace that was dropped",
	spec.ReasonProperties:        "changed on both sides",
	spec.ReasonRenamed:           "renamed on both sides",
	spec.ReasonSchema:            "its definitions do not combine",
	spec.ReasonSchemaOnly:        "changed on a schema-only branch",
}

// refusal is the error that lists every conflict, with what each side did.
func (m *merger) refusal(ctx context.Context, action string, conflicts []conflict.Conflict, source, target party) error {
	failure := &spec.Failure{Detail: spec.ErrorDetail{
		Type: fault.MergeConflict, Message: fmt.Sprintf("cannot %s: %s", action, english.Plural(len(conflicts), "conflict", "")),
	}}
	for _, c := range conflicts {
		public := spec.Conflict{Kind: c.Item().Kind, Identifier: c.Item().Key.Identifier(), Reason: c.Reason, Partitions: c.Partitions}
		var told []string
		tell := func(p party, item entry.Item) string {
			deed := m.deed(ctx, c, item)
			if deed != "" {
				told = append(told, p.name+" "+deed+m.when(ctx, p.head, c, item))
			}
			return deed
		}
		public.Target, public.Source = tell(target, c.Target), tell(source, c.Source)
		if c.Detail != "" && c.Reason != spec.ReasonNamespaceDeleted {
			told = append(told, c.Detail)
		}
		public.Message = reasonHeadlines[c.Reason] + ": " + strings.Join(told, "; ")
		failure.Conflicts = append(failure.Conflicts, public)
	}
	return failure
}

// deed says what a side did to the object of a conflict, or "" if nothing.
func (m *merger) deed(ctx context.Context, c conflict.Conflict, side entry.Item) string {
	base := c.Base
	switch {
	case side.Entry == nil && c.Reason == spec.ReasonNamespaceDeleted:
		return "dropped the namespace " + c.Detail
	case side.Entry == nil && base.Entry == nil:
		return ""
	case side.Entry == nil:
		return "dropped it"
	case base.Entry == nil && c.Reason == spec.ReasonBothChanged:
		// There is no base to compare with, because the common ancestors conflict.
		return "changed it"
	case base.Entry == nil || base.UUID != side.UUID:
		return "created the " + string(side.Kind)
	}
	var deeds []string
	if side.Key != base.Key {
		deeds = append(deeds, "renamed it to "+side.Key.String())
	}
	switch {
	case entry.Unchanged(base.Entry, side.Entry):
	case side.Kind == spec.KindNamespace:
		deeds = append(deeds, "changed its properties")
	case !side.IsTable():
		deeds = append(deeds, "changed its definition")
	case side.Definition != base.Definition:
		deeds = append(deeds, "replaced it")
	case side.SchemaOnly && !base.SchemaOnly:
		deeds = append(deeds, "wrote to a copy without rows")
	case side.Lineage != base.Lineage:
		deeds = append(deeds, "set it to another state")
	default:
		deeds = append(deeds, m.tableDeeds(ctx, base.Entry, side.Entry)...)
	}
	return english.WordSeries(deeds, "and")
}

var operationDeeds = map[string]string{
	iceberg.OperationAppend: "appended to", iceberg.OperationReplace: "compacted",
	iceberg.OperationOverwrite: "overwrote", iceberg.OperationDelete: "deleted from",
}

// tableDeeds tells as much as the table's files allow. A message is no reason to fail.
func (m *merger) tableDeeds(ctx context.Context, baseEntry, sideEntry *entry.Entry) (deeds []string) {
	base, baseErr := m.files.TableOf(ctx, baseEntry)
	side, sideErr := m.files.TableOf(ctx, sideEntry)
	if baseErr != nil || sideErr != nil {
		return []string{"changed it"}
	}
	const latest = 100
	run := side.Since(base)
	touched := map[string]map[string]bool{}
	for _, s := range run.Snapshots[max(0, len(run.Snapshots)-latest):] {
		if touched[s.Operation()] == nil {
			touched[s.Operation()] = map[string]bool{}
		}
		partitions := partitionSet{names: touched[s.Operation()]}
		steps, _ := m.files.SnapshotDiffs(ctx, iceberg.SnapshotRange{Table: side, Snapshots: []*iceberg.Snapshot{s}}, base)
		for _, step := range steps {
			for _, f := range slices.Concat(step.Added, step.Removed) {
				partitions.add(f.Partition)
			}
		}
	}
	// PyIceberg commits an overwrite as a delete and an append.
	if deleted := touched[iceberg.OperationDelete]; len(deleted) > 0 && maps.Equal(deleted, touched[iceberg.OperationAppend]) && touched[iceberg.OperationOverwrite] == nil {
		touched[iceberg.OperationOverwrite] = deleted
		delete(touched, iceberg.OperationDelete)
		delete(touched, iceberg.OperationAppend)
	}
	for _, operation := range []string{iceberg.OperationOverwrite, iceberg.OperationDelete, iceberg.OperationAppend, iceberg.OperationReplace} {
		if partitions, did := touched[operation]; did {
			deeds = append(deeds, operationDeeds[operation]+" "+listPartitions(partitions))
		}
	}
	if len(conflict.CompareColumns(base, side)) > 0 {
		deeds = append(deeds, "changed its schema")
	}
	if !maps.Equal(base.Properties, side.Properties) {
		deeds = append(deeds, "changed its properties")
	}
	if deeds == nil {
		return []string{"changed it"}
	}
	return deeds
}

func listPartitions(set map[string]bool) string {
	const shown = 3
	names := slices.Sorted(maps.Keys(set))
	switch {
	case len(names) == 0 || set[manifest.Unpartitioned]:
		return "it"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

// when names the commit that left a side's entry as it is.
func (m *merger) when(ctx context.Context, head *store.Commit, c conflict.Conflict, side entry.Item) string {
	key := side.Key
	switch {
	case m.mode == picking:
		return ""
	case side.Entry == nil && c.Base.Entry == nil:
		key = c.Keys[0]
	case side.Entry == nil:
		key = c.Base.Key
	}
	now, err := m.lake.stateOf(head).Get(ctx, key)
	if err != nil {
		return ""
	}
	commit, err := oldestWhile(ctx, m.lake.store, head, func(older *store.Commit) (bool, error) {
		// Before the fork an entry may be absent too, because it was yet to be created.
		if older.Generation <= m.forkGeneration {
			return false, nil
		}
		then, err := m.lake.stateOf(older).Get(ctx, key)
		return entry.Unchanged(then, now), err
	})
	if err != nil {
		return ""
	}
	return fmt.Sprintf(" (%s, %s)", commit.Hash.Short(), humanize.RelTime(commit.CommitDate, m.lake.now(), "ago", "from now"))
}
