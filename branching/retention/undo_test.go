package retention_test

import (
	"os"
	"path/filepath"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/stretchr/testify/require"

	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func TestUndoToFilesThatSomeoneDeletedIsRefused(t *testing.T) {
	l := newLake(t)
	l.branch("fork", "main")
	l.write("fork", add(5, 50))
	l.branch("picker", "main")
	old, oldTable := l.head("main"), l.load("main", orders)
	l.write("main", add(3, 8, 9), sim.DeleteByPosition(sim.WithIDs(9)))
	wanted, wantedTable := l.head("main"), l.load("main", orders)
	entries, err := l.engine.Entries(wantedTable.Metadata.Current())
	l.ok(err)
	l.write("main", sim.Overwrite(sim.All, sim.Rows(4, 20)...))
	l.branch("dropped", wanted)
	l.drop("dropped", orders)

	undos := map[string]func(spec.CommitOptions) (*spec.Outcome, error){
		"reset": func(o spec.CommitOptions) (*spec.Outcome, error) {
			return l.Reset(l.ctx, "main", spec.ResetRequest{To: wanted, CommitOptions: o})
		},
		"revert": func(o spec.CommitOptions) (*spec.Outcome, error) {
			return l.Revert(l.ctx, "main", spec.PickRequest{Commit: "main", CommitOptions: o})
		},
		"restore": func(o spec.CommitOptions) (*spec.Outcome, error) {
			return l.RestoreTable(l.ctx, "main", spec.RestoreTableRequest{
				Table: tableID(orders), From: wanted, CommitOptions: o,
			})
		},
		"undrop": func(o spec.CommitOptions) (*spec.Outcome, error) {
			return l.Revert(l.ctx, "dropped", spec.PickRequest{Commit: "dropped", CommitOptions: o})
		},
		"rollback": func(o spec.CommitOptions) (*spec.Outcome, error) {
			request := spec.RestoreTableRequest{
				Table: tableID(orders), SnapshotID: &wantedTable.Metadata.Current().ID, CommitOptions: o,
			}
			return l.RestoreTable(l.ctx, "main", request)
		},
	}
	needed := []string{wantedTable.Metadata.Current().ManifestList}
	for _, e := range entries {
		if e.Content == icebergo.EntryContentData {
			needed = append(needed, e.Manifest, e.Path)
			continue
		}
		// The overwrite has left the delete file on main, so only the other branch lacks it.
		l.without(e.Path, func() {
			_, err := undos["undrop"](spec.CommitOptions{})
			require.ErrorIs(t, err, fault.Gone)
		})
	}
	head := l.head("main")
	for name, undo := range undos {
		// This fills the caches too.
		_, err := undo(spec.CommitOptions{DryRun: true})
		require.NoError(t, err, name)
		for _, location := range needed {
			l.without(location, func() {
				_, err := undo(spec.CommitOptions{})
				require.ErrorIs(t, err, fault.Gone, "%s without %s", name, location)
				require.ErrorContains(t, err, filepath.Base(location))
			})
		}
	}
	l.without(oldTable.Location, func() {
		_, err := l.Reset(l.ctx, "main", spec.ResetRequest{To: old})
		require.ErrorIs(t, err, fault.Gone)
	})
	require.Equal(t, head, l.head("main"))

	pick := func() error {
		_, err := l.CherryPick(l.ctx, "picker", spec.PickRequest{Commit: "fork"})
		return err
	}
	l.without(l.dataFiles("fork", 50)[0], func() { require.ErrorIs(t, pick(), fault.Gone) })
	l.ok(pick())
	l.requireRows("picker", 1, 2, 3, 4, 50)
}

func (l *lake) without(location string, do func()) {
	path := pathOf(location)
	l.ok(os.Rename(path, path+".away"))
	do()
	l.ok(os.Rename(path+".away", path))
}

func TestUndoLooksOnlyForWhatTheBranchLacks(t *testing.T) {
	l := newLake(t)
	ids := make([]int64, 1200)
	for i := range ids {
		ids[i] = int64(100 + i)
	}
	l.write("main", sim.Append(sim.Rows(3, ids...)...).RowsPerFile(1))
	whole, lost := l.head("main"), l.dataFiles("main", 700)[0]
	lookupsOfReset := func() int64 {
		before := l.Files().Warehouse().Stats().Lookups
		_, err := l.Reset(l.ctx, "main", spec.ResetRequest{To: whole})
		l.ok(err)
		return l.Files().Warehouse().Stats().Lookups - before
	}

	l.write("main", overwrite(1, 5))
	require.EqualValues(t, 2, lookupsOfReset(), "the metadata file and January's data file")

	l.drop("main", orders)
	l.without(lost, func() {
		_, err := l.Reset(l.ctx, "main", spec.ResetRequest{To: whole})
		require.ErrorIs(t, err, fault.Gone)
	})
	require.EqualValues(t, 1, lookupsOfReset(), "many files are listed")
}

func TestDamagedTableCanBeRestored(t *testing.T) {
	l := newLake(t)
	sound := l.head("main")
	l.write("main", overwrite(1, 5))
	l.ok(os.Remove(pathOf(l.table("main").Current().ManifestList)))
	l.restart()
	_, err := l.Reset(l.ctx, "main", spec.ResetRequest{To: sound})
	l.ok(err)
	l.requireRows("main", 1, 2, 3, 4)
}
