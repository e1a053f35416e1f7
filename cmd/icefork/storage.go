package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newStorageCommand(a *app) *cobra.Command {
	var (
		by, branch string
		retention  spec.Retention
	)
	cmd := &cobra.Command{
		Use:   "storage",
		Short: "Show what branches and tags cost, and what GC would free",
		Long: `Show what branches and tags cost, and what GC would free. Every file counts, metadata too.

Of the bytes that a ref references, the exclusive ones are those that no other ref keeps.
It has either written them, or it pins them after its upstream let them go.`,
		Example: "  icefork storage\n  icefork storage --by owner\n  icefork storage --branch etl/backfill",
		Args:    arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			if branch != "" && by == "owner" {
				return usageErrorf("--by owner is about the whole lake, so it cannot go with --branch")
			}
			storage, err := a.client.Storage(ctx, branch, retention)
			if err != nil {
				return err
			}
			return a.answer(storage, func() { a.printStorage(storage, by, branch != "") })
		}),
	}
	addChoiceFlag(cmd, &by, "by", []string{"table", "owner"}, "list tables or owners, in place of branches and tags")
	addRefFlag(cmd, &branch, "branch", "BRANCH", a.completeBranches, "only this branch, table by table")
	addRetentionFlags(cmd, &retention)
	cmd.AddCommand(newStorageHoldersCommand(a))
	return cmd
}

func (a *app) printStorage(s spec.Storage, by string, oneBranch bool) {
	sections := [][][]string{storageTotals(s)}
	switch {
	case oneBranch:
		tables := [][]string{holdingHeading("TABLE")}
		for _, b := range s.Branches {
			for _, t := range b.Tables {
				tables = append(tables, holdingRow(t.Holding, dottedName(t.Identifier)))
			}
		}
		sections = append(sections, refStorageRows("BRANCH", s.Branches), tables)
	case by == "table":
		rows := [][]string{{"TABLE", "REFERENCED", "ON MAIN", "BEYOND MAIN"}}
		for _, t := range s.Tables {
			rows = append(rows, []string{
				dottedName(t.Identifier), formatBytes(t.ReferencedBytes), formatBytes(t.MainBytes),
				formatBytes(t.ReferencedBytes - t.MainBytes),
			})
		}
		sections = append(sections, rows)
	case by == "owner":
		rows := [][]string{{"OWNER", "REFS", "EXCLUSIVE"}}
		for _, o := range s.Owners {
			rows = append(rows, []string{o.Owner, strconv.Itoa(o.Refs), formatBytes(o.ExclusiveBytes)})
		}
		sections = append(sections, rows)
	default:
		sections = append(sections, refStorageRows("BRANCH", s.Branches), refStorageRows("TAG", s.Tags))
	}
	a.out.table("", sections[0])
	for _, rows := range sections[1:] {
		if len(rows) > 1 {
			a.out.blank()
			a.out.table("", rows)
		}
	}
	for _, damage := range s.Unreadable {
		a.notes.line("warning: %s", damage)
	}
	if len(s.Unreadable) > 0 {
		a.notes.line("What those files refer to is not counted, and GC spares their tables. See: icefork verify")
	}
}

func storageTotals(s spec.Storage) [][]string {
	total := formatBytes(s.TotalBytes)
	if s.MainBytes > 0 {
		total += fmt.Sprintf(" (%.1f times main)", float64(s.TotalBytes)/float64(s.MainBytes))
	}
	return [][]string{
		{"Total:", total},
		{"Main:", formatBytes(s.MainBytes)},
		{"Other branches and tags:", formatBytes(s.ReferencedBytes - s.MainBytes)},
		{"History:", formatBytes(s.HistoryBytes)},
		{"GC would free:", formatBytes(s.ReclaimableBytes)},
	}
}

func refStorageRows(kind string, refs []spec.RefStorage) [][]string {
	rows := [][]string{holdingHeading(kind, "OWNER")}
	for _, r := range refs {
		name := r.Name
		if r.Released {
			name += " (released)"
		} else if r.State == spec.StateArchived {
			name += " (archived)"
		}
		rows = append(rows, holdingRow(r.Holding, name, r.Owner))
	}
	return rows
}

func holdingHeading(first ...string) []string {
	return append(first, "REFERENCED", "EXCLUSIVE", "WRITTEN", "PINNED")
}

func holdingRow(h spec.Holding, first ...string) []string {
	return append(first, formatBytes(h.ReferencedBytes), formatBytes(h.ExclusiveBytes), formatBytes(h.WrittenBytes),
		formatBytes(h.PinnedBytes))
}
