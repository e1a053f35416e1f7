package branching

import (
	"context"
	"maps"
	"slices"

	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
)

// Diff lists the changes that lead from one ref to another, in order of name.
func (l *Lake) Diff(ctx context.Context, query spec.DiffQuery, page spec.Page) (spec.Diff, error) {
	commits, after, err := l.startOfPage(ctx, page, query.From, query.To)
	if err != nil {
		return spec.Diff{}, err
	}
	if err := l.checkNoneCollected(ctx, commits[:2]...); err != nil {
		return spec.Diff{}, err
	}
	diff := spec.Diff{From: commits[0].Hash.String(), To: commits[1].Hash.String(), Changes: []spec.Change{}}
	from, to, bases := l.stateFor(ctx, commits[0]), l.stateFor(ctx, commits[1]), l.newBaseBuilder()
	if query.MergeBase {
		parted, err := findFork(ctx, l.store, commits[1], commits[0])
		if err != nil {
			return diff, err
		}
		diff.From = parted.bases[0].Hash.String()
		if from, err = bases.combine(ctx, parted.bases); err != nil {
			return diff, err
		}
		from = from.seenBy(to.reader)
	}
	size := pageSize(page, defaultHistorySize)
	for t, err := range from.transitionsTo(ctx, to, after) {
		if err == nil && t.before != nil && t.before.Kind == "" {
			// The merge bases disagree here, so the first ref itself is all there is to compare with.
			t.before, err = l.stateFor(ctx, commits[0]).Get(ctx, t.key)
		}
		if err != nil {
			return diff, err
		}
		changes, err := changesAt(ctx, from, to, t)
		if err != nil {
			return diff, err
		}
		if len(changes) > 0 && len(diff.Changes) > 0 && len(diff.Changes)+len(changes) > size {
			diff.NextPageToken = pinned(after, commits...).token()
			break
		}
		for _, c := range changes {
			if err := c.addDetails(ctx, bases.files.Files); err != nil {
				return diff, err
			}
			diff.Changes = append(diff.Changes, c.Change)
		}
		after = t.key
	}
	return diff, nil
}

func (c *change) addDetails(ctx context.Context, files *tableio.Files) error {
	if c.Kind == spec.KindNamespace && c.before != nil && c.after != nil {
		c.Properties = changedKeys(c.before.Properties, c.after.Properties)
	}
	if c.Kind != spec.KindTable || entry.SameContent(c.before, c.after) {
		return nil
	}
	c.Details = &spec.TableDetails{}
	err := c.compareTables(ctx, files)
	if tableio.IsBadFile(err) {
		c.Details.Unreadable, err = err.Error(), nil
	}
	return err
}

func (c *change) compareTables(ctx context.Context, files *tableio.Files) error {
	before, after, err := files.TablesOf(ctx, c.before, c.after)
	if err != nil {
		return err
	}
	details := c.Details
	var snapshots []*iceberg.Snapshot
	switch {
	case before != nil && after != nil:
		details.Replaced = c.before.UUID != c.after.UUID || c.before.Definition != c.after.Definition
		c.Properties, snapshots = changedKeys(before.Properties, after.Properties), after.Since(before).Snapshots
		for _, column := range conflict.CompareColumns(before, after) {
			details.Columns = append(details.Columns, column.ColumnChange)
		}
	case after != nil:
		snapshots = slices.Collect(after.Ancestry(after.Current()))
	}
	details.Operations = map[string]int{}
	for _, s := range snapshots {
		details.Operations[s.Operation()]++
	}

	var added, removed manifest.Totals
	var partitions partitionSet
	err = files.VisitChanges(ctx, before, after, func(e *manifest.Entry, isAdded bool) error {
		if isAdded {
			added.Add(&e.File)
		} else {
			removed.Add(&e.File)
		}
		partitions.add(e.Partition)
		return nil
	})
	if err != nil {
		return err
	}
	const partitionsShown = 100
	names := slices.Sorted(maps.Keys(partitions.names))
	details.Added, details.Removed = fileTotals(added), fileTotals(removed)
	details.Partitions, details.PartitionCount = slices.Clone(names[:min(len(names), partitionsShown)]), len(names)
	return nil
}

// partitionSet collects the names of partitions.
type partitionSet struct {
	names map[string]bool
	// last saves naming a partition again for each of its files, which mostly follow each other.
	last *manifest.Partition
}

func (s *partitionSet) add(p *manifest.Partition) {
	if s.names == nil {
		s.names = map[string]bool{}
	}
	if p != s.last {
		s.names[p.String()], s.last = true, p
	}
}

func fileTotals(t manifest.Totals) spec.FileTotals {
	return spec.FileTotals{Rows: t.Rows, Files: t.DataFiles, Bytes: t.Bytes, DeleteFiles: t.DeleteFiles, DeleteRows: t.PositionDeletes + t.EqualityDeletes}
}

func changedKeys(before, after map[string]string) (keys []string) {
	for key, old := range before {
		if value, kept := after[key]; !kept || value != old {
			keys = append(keys, key)
		}
	}
	for key := range after {
		if _, existed := before[key]; !existed {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
