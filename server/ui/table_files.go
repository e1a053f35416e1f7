package ui

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
)

// snapshotRow has its figures from the snapshot's own summary.
type snapshotRow struct {
	ID, Operation string
	At            time.Time
	Current       bool
	// Refs are the table's own branches and tags that point at it.
	Refs                   []string
	Rows, Files, Bytes     int64
	AddedRows, RemovedRows int64
	// Counted is set if the summary has totals.
	Counted bool
}

func rowOfSnapshot(t *iceberg.Table, s *iceberg.Snapshot) snapshotRow {
	summary := s.Summary()
	figure := func(key string) int64 {
		n, _ := strconv.ParseInt(summary[key], 10, 64)
		return n
	}
	row := snapshotRow{
		ID:          strconv.FormatInt(s.ID, 10),
		Operation:   s.Operation(),
		At:          time.UnixMilli(s.TimestampMS),
		Current:     s == t.Current(),
		Rows:        figure("total-records"),
		Files:       figure("total-data-files") + figure("total-delete-files"),
		Bytes:       figure("total-files-size"),
		AddedRows:   figure("added-records"),
		RemovedRows: figure("deleted-records"),
		Counted:     summary["total-records"] != "",
	}
	for name, r := range t.Refs {
		if r.SnapshotID == s.ID && name != iceberg.CurrentRef {
			row.Refs = append(row.Refs, name)
		}
	}
	slices.Sort(row.Refs)
	return row
}

func (v *tableView) listSnapshots(c echo.Context) {
	snapshots := slices.Clone(v.Table.Snapshots)
	slices.Reverse(snapshots)
	snapshots, v.Pager = slicePage(c, v.frame, snapshots)
	for _, s := range snapshots {
		v.Snapshots = append(v.Snapshots, rowOfSnapshot(v.Table, s))
	}
}

type partitionRow struct {
	Name string
	manifest.Totals
}

func (s *site) listPartitions(c echo.Context, v *tableView) error {
	totals := map[string]*manifest.Totals{}
	for e, err := range s.Lake.Files().LiveFiles(c.Request().Context(), v.Table, manifest.Partitions) {
		if err != nil {
			return err
		}
		name := e.Partition.String()
		if totals[name] == nil {
			totals[name] = &manifest.Totals{}
		}
		totals[name].Add(&e.File)
	}
	// With time partitions, users look for the latest first.
	sorted := slices.Sorted(maps.Keys(totals))
	slices.Reverse(sorted)
	sorted, v.Pager = slicePage(c, v.frame, sorted)
	for _, name := range sorted {
		row := partitionRow{name, *totals[name]}
		v.Partitions = append(v.Partitions, row)
		v.Largest = max(v.Largest, row.Bytes)
	}
	return nil
}
