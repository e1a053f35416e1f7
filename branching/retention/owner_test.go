package retention_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/store/storetest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// copyDatabase returns a server on a copy of the database, and on the same warehouse.
func (l *lake) copyDatabase() *lake {
	l.OK(l.collector.MarkOwner(l.Ctx))
	folder := l.T.TempDir()
	storetest.Copy(l.T, l.Folder, folder)
	roots := l.Files().Warehouse().Roots()
	return l.serverOn(folder, roots[0], roots[1:]...)
}

// serverOn returns a server on the database of a folder.
func (l *lake) serverOn(folder, root string, allowed ...string) *lake {
	files, err := warehouse.Open(l.Ctx, root, allowed)
	l.OK(err)
	return withCollector(l.ServerOn(folder, files))
}

// copyFolder returns a folder with a copy of the database and of the warehouse.
func (l *lake) copyFolder() string {
	l.OK(l.collector.MarkOwner(l.Ctx))
	folder := l.T.TempDir()
	storetest.Copy(l.T, l.Folder, folder)
	l.OK(os.CopyFS(folder+"/warehouse", os.DirFS(l.Folder+"/warehouse")))
	return folder
}

// start does what a server does before it takes requests.
func (l *lake) start(formerWarehouse string) error {
	if err := l.collector.RecordHome(l.Ctx, l.Folder+"/lake.db", formerWarehouse); err != nil {
		return err
	}
	return l.collector.MarkOwner(l.Ctx)
}

// lakeAllowing has started, and then put orders in an allowed root.
func lakeAllowing(t *testing.T, root string) *lake {
	l := emptyLake(t)
	l = l.serverOn(l.Folder, l.Folder+"/warehouse", root)
	l.OK(l.start(""))
	definition := sim.Definition(2, "month")
	definition.Location = root + "/orders"
	_, err := l.Catalog.CreateTable(l.Ctx, l.Name("main", laketest.ID(orders)), definition)
	l.OK(err)
	l.Write("main", laketest.AddIn(1, 1))
	return l
}

func (l *lake) requireGCRefused() {
	l.T.Helper()
	_, err := l.collector.Start(l.Ctx, everything)
	require.ErrorIs(l.T, err, fault.GCRefused)
	require.ErrorContains(l.T, err, "confirm-owner")
}

func TestRestoredDatabaseCollectsOnlyOnceConfirmed(t *testing.T) {
	l := newLake(t)
	restored := l.copyDatabase()
	l.Write("main", laketest.AddIn(3, 9))
	unknown := l.dataFiles("main", 9)[0]
	l.OK(l.collector.MarkOwner(l.Ctx))
	l.Clock.Advance(31 * day)

	restored.requireGCRefused()
	restored.Write("main", laketest.AddIn(3, 10), laketest.AddIn(3, 11))
	l.OK(restored.collector.MarkOwner(l.Ctx))
	restored.requireGCRefused()
	require.Positive(t, restored.gc(spec.GCRequest{}).Files, "a dry run shows what confirming costs")
	require.FileExists(t, unknown)

	restored.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})
	require.NoFileExists(t, unknown)
	restored.gc(spec.GCRequest{Apply: true})
	restored.requireRowsOnDisk("main", 1, 2, 3, 4, 10, 11)
}

func TestNeitherOfTwoLiveCopiesCollects(t *testing.T) {
	l := newLake(t)
	copied := l.copyDatabase()
	for _, server := range []*lake{copied, l, copied, l} {
		server.Write("main", laketest.AddIn(3, 9))
		l.OK(server.collector.MarkOwner(l.Ctx))
	}
	l.requireGCRefused()
	copied.requireGCRefused()
}

func TestCopyThatLacksOnlyATagDoesNotCollect(t *testing.T) {
	l, _ := withGarbage(t)
	copied := l.copyDatabase()
	l.NewTag("v1", "main^2")
	l.OK(l.collector.MarkOwner(l.Ctx))
	copied.requireGCRefused()
	l.collectLater()
	l.requireRowsOnDisk("v1", 1, 2, 3, 4)
}

func TestUnreadableMarkIsNobodys(t *testing.T) {
	l := newLake(t)
	l.plant(filepath.Join(l.Folder, "warehouse", ".icefork-owner.json"))
	l.requireGCRefused()
	l.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})
	l.gc(spec.GCRequest{Apply: true})
}

func TestCopyHeedsTheMarkOfAnAllowedWarehouse(t *testing.T) {
	l := newLake(t)
	folder := l.copyFolder()
	copied := l.serverOn(folder, folder+"/warehouse", l.Folder+"/warehouse")
	l.Write("main", laketest.AddIn(3, 9))
	l.OK(l.collector.MarkOwner(l.Ctx))
	copied.requireGCRefused()
}

func TestDatabaseRefusesAnotherWarehouse(t *testing.T) {
	l := newLake(t)
	l.OK(l.start(""))
	original, folder := l.Files().Warehouse().Root(), l.copyFolder()
	copied := l.serverOn(folder, folder+"/warehouse", original)
	require.ErrorContains(t, copied.start(""), "--warehouse "+original)
	require.ErrorContains(t, copied.start(folder), "--former-warehouse "+original)

	l.OK(copied.start(pathOf(original)))
	l.OK(copied.start(""))
	copied.requireGCRefused()
	copied.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})
	l.OK(copied.start(original))
	copied.gc(everything)
	copied.requireRowsOnDisk("main", 1, 2, 3, 4)
}

func TestCopiedDatabaseFileDoesNotWaitForTheOriginalsMark(t *testing.T) {
	l := newLake(t)
	l.OK(l.start(""))
	copied := l.copyDatabase()
	l.OK(copied.start(""))
	l.Write("main", laketest.AddIn(3, 9))
	copied.requireGCRefused()
	l.gc(everything)
}

func TestACopyIsKnownInARootThatItIsAllowedOnlyLater(t *testing.T) {
	shared := t.TempDir() + "/shared"
	l := lakeAllowing(t, shared)
	folder := l.copyFolder()
	l.OK(l.serverOn(folder, folder+"/warehouse").start(l.Files().Warehouse().Root()))
	copied := l.serverOn(folder, folder+"/warehouse", shared)
	l.OK(copied.start(""))
	l.Write("main", laketest.AddIn(3, 9))
	copied.requireGCRefused()
}

func TestDatabaseThatHasRecordedNoWarehouse(t *testing.T) {
	l := newLake(t)
	original := l.Files().Warehouse().Root()
	for _, allowed := range []string{original, l.Folder, original + "/sales"} {
		folder := l.copyFolder()
		require.ErrorContains(t, l.serverOn(folder, folder+"/warehouse").start(""), "none of this database's tables")
		copied := l.serverOn(folder, folder+"/warehouse", allowed)
		l.OK(copied.start(""))
		copied.requireGCRefused()
	}
	l.OK(l.start(""))
	l.gc(everything)
}

func TestCopiesThatShareAnAllowedRootDoNotCollect(t *testing.T) {
	shared := t.TempDir() + "/shared"
	l := lakeAllowing(t, shared)
	folder := l.copyFolder()
	// The copy's root is wider, and it is confirmed though the original is alive.
	copied := l.serverOn(folder, folder+"/warehouse", filepath.Dir(shared))
	l.OK(copied.start(l.Folder + "/warehouse"))
	copied.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})

	l.Write("main", laketest.AddIn(3, 9))
	l.OK(l.collector.MarkOwner(l.Ctx))
	copied.requireGCRefused()
}

func TestUnrelatedLakesShareAnAllowedRoot(t *testing.T) {
	shared := t.TempDir()
	lakes := []*lake{lakeAllowing(t, shared), lakeAllowing(t, shared)}
	for range 2 {
		for _, l := range lakes {
			l.Write("main", laketest.Overwrite(1, 2))
			l.OK(l.start(""))
			l.gc(everything)
			l.requireRowsOnDisk("main", 2)
		}
	}
}

func TestAllowedRootIsMarkedOnlyOnceGCHasFoldersThere(t *testing.T) {
	m := newMove(t, nil)
	marks := func() []string {
		found, err := filepath.Glob(pathOf(m.at(".icefork*")))
		m.OK(err)
		return found
	}
	m.OK(m.start(""))
	m.gc(everything)
	require.Empty(t, marks())
	require.Empty(t, m.adoptAndCollect())
	require.Len(t, marks(), 1)
}
