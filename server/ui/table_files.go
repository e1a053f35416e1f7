package ui

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec/fault"
)

// countPatience is how long a page waits for its figures. What was counted is kept, so a reload shows more.
const countPatience = 10 * time.Second

type snapshotRow struct {
	ID, Operation string
	At            time.Time
	Current       bool
	// Refs are the table's own branches and tags that point at it.
	Refs []string
	rows.Size
	// Counted is set if the snapshot's files could be counted.
	Counted bool
	// Turnover is nil if the snapshot cannot be compared with its parent.
	Turnover *rows.Turnover
}

func (s *site) rowOfSnapshot(ctx context.Context, t *iceberg.Table, snapshot *iceberg.Snapshot) snapshotRow {
	ctx, cancel := context.WithTimeout(ctx, countPatience)
	defer cancel()
	size, err := rows.NewCounter(s.Lake.Files()).Size(ctx, t.At(snapshot))
	row := snapshotRow{
		ID: strconv.FormatInt(snapshot.ID, 10), Operation: snapshot.Operation(), At: time.UnixMilli(snapshot.TimestampMS),
		Current: snapshot == t.Current(), Size: size, Counted: err == nil,
	}
	for name, r := range t.Refs {
		if r.SnapshotID == snapshot.ID && name != iceberg.CurrentRef {
			row.Refs = append(row.Refs, name)
		}
	}
	slices.Sort(row.Refs)
	return row
}

func (s *site) turnoverOf(ctx context.Context, t *iceberg.Table, snapshot *iceberg.Snapshot) *rows.Turnover {
	var parent *iceberg.Snapshot
	if snapshot.ParentID != nil {
		if parent = t.Snapshot(*snapshot.ParentID); parent == nil {
			return nil
		}
	}
	turnover, err := rows.NewCounter(s.Lake.Files()).Turnover(ctx, t.At(parent), t.At(snapshot))
	if err != nil {
		return nil
	}
	return &turnover
}

func (s *site) listSnapshots(c echo.Context, v *tableView) error {
	const parallelSnapshots = 8
	ctx, cancel := context.WithTimeout(c.Request().Context(), countPatience)
	defer cancel()
	snapshots := slices.Clone(v.Table.Snapshots)
	slices.Reverse(snapshots)
	snapshots, v.Pager = slicePage(c, v.frame, snapshots)
	v.Snapshots = make([]snapshotRow, len(snapshots))
	var group errgroup.Group
	group.SetLimit(parallelSnapshots)
	for i, snapshot := range snapshots {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			v.Snapshots[i] = s.rowOfSnapshot(ctx, v.Table, snapshot)
			v.Snapshots[i].Turnover = s.turnoverOf(ctx, v.Table, snapshot)
			return nil
		})
	}
	return group.Wait()
}

type partitionRow struct {
	Name string
	manifest.Totals
	Live rows.Count
}

func (s *site) listPartitions(c echo.Context, v *tableView) error {
	ctx, totals, hasDeletes := c.Request().Context(), map[string]*partitionRow{}, false
	rowOf := func(file *manifest.Entry) *partitionRow {
		name := file.Partition.String()
		if totals[name] == nil {
			totals[name] = &partitionRow{Name: name}
		}
		return totals[name]
	}
	for e, err := range s.Lake.Files().LiveFiles(ctx, v.Table, manifest.Partitions) {
		if err != nil {
			return err
		}
		rowOf(e).Add(&e.File)
		hasDeletes = hasDeletes || !e.IsData()
	}
	if hasDeletes {
		count := func(file *manifest.Entry, live rows.Count) { rowOf(file).Live.Add(live) }
		if err := rows.NewCounter(s.Lake.Files()).EachFile(ctx, v.Table, count); err != nil {
			return err
		}
	}
	// With time partitions, users look for the latest first.
	sorted := slices.Sorted(maps.Keys(totals))
	slices.Reverse(sorted)
	sorted, v.Pager = slicePage(c, v.frame, sorted)
	for _, name := range sorted {
		row := *totals[name]
		if !hasDeletes {
			row.Live.Rows = row.Rows
		}
		v.Partitions = append(v.Partitions, row)
		v.Largest = max(v.Largest, row.Bytes)
	}
	return nil
}
