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
	l.ok(l.keeper.MarkOwner(l.ctx))
	folder := l.t.TempDir()
	storetest.Copy(l.t, l.Folder, folder)
	roots := l.Files().Warehouse().Roots()
	return l.serverOn(folder, roots[0], roots[1:]...)
}

// serverOn returns a server on the database of a folder.
func (l *lake) serverOn(folder, root string, allowed ...string) *lake {
	files, err := warehouse.Open(l.ctx, root, allowed)
	l.ok(err)
	other := *l
	other.use(laketest.OpenOn(l.t, folder, files, l.clock.now))
	return &other
}

// copyFolder returns a folder with a copy of the database and of the warehouse.
func (l *lake) copyFolder() string {
	l.ok(l.keeper.MarkOwner(l.ctx))
	folder := l.t.TempDir()
	storetest.Copy(l.t, l.Folder, folder)
	l.ok(os.CopyFS(folder+"/warehouse", os.DirFS(l.Folder+"/warehouse")))
	return folder
}

// start does what a server does before it takes requests.
func (l *lake) start(formerWarehouse string) error {
	if err := l.keeper.RecordHome(l.ctx, l.Folder+"/lake.db", formerWarehouse); err != nil {
		return err
	}
	return l.keeper.MarkOwner(l.ctx)
}

// lakeAllowing has started, and then put orders in an allowed root.
func lakeAllowing(t *testing.T, root string) *lake {
	l := emptyLake(t)
	l = l.serverOn(l.Folder, l.Folder+"/warehouse", root)
	l.ok(l.start(""))
	definition := sim.Definition(2, "month")
	definition.Location = root + "/orders"
	_, err := l.catalog.CreateTable(l.ctx, l.name("main", tableID(orders)), definition)
	l.ok(err)
	l.write("main", add(1, 1))
	return l
}

func (l *lake) requireGCRefused() {
	l.t.Helper()
	_, err := l.keeper.StartGC(l.ctx, everything)
	require.ErrorIs(l.t, err, fault.GCRefused)
	require.ErrorContains(l.t, err, "confirm-owner")
}

func TestRestoredDatabaseCollectsOnlyOnceConfirmed(t *testing.T) {
	l := newLake(t)
	restored := l.copyDatabase()
	l.write("main", add(3, 9))
	unknown := l.dataFiles("main", 9)[0]
	l.ok(l.keeper.MarkOwner(l.ctx))
	l.clock.advance(31 * day)

	restored.requireGCRefused()
	restored.write("main", add(3, 10), add(3, 11))
	l.ok(restored.keeper.MarkOwner(l.ctx))
	restored.requireGCRefused()
	require.Positive(t, restored.gc(spec.GCRequest{}).Files, "a dry run shows what confirming costs")
	require.FileExists(t, unknown)

	restored.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})
	require.NoFileExists(t, unknown)
	restored.gc(spec.GCRequest{Apply: true})
	restored.requireRows("main", 1, 2, 3, 4, 10, 11)
}

func TestNeitherOfTwoLiveCopiesCollects(t *testing.T) {
	l := newLake(t)
	copied := l.copyDatabase()
	for _, server := range []*lake{copied, l, copied, l} {
		server.write("main", add(3, 9))
		l.ok(server.keeper.MarkOwner(l.ctx))
	}
	l.requireGCRefused()
	copied.requireGCRefused()
}

func TestCopyThatLacksOnlyATagDoesNotCollect(t *testing.T) {
	l, _ := withGarbage(t)
	copied := l.copyDatabase()
	l.tag("v1", "main^2")
	l.ok(l.keeper.MarkOwner(l.ctx))
	copied.requireGCRefused()
	l.collectLater()
	l.requireRows("v1", 1, 2, 3, 4)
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
	l.write("main", add(3, 9))
	l.ok(l.keeper.MarkOwner(l.ctx))
	copied.requireGCRefused()
}

func TestDatabaseRefusesAnotherWarehouse(t *testing.T) {
	l := newLake(t)
	l.ok(l.start(""))
	original, folder := l.Files().Warehouse().Root(), l.copyFolder()
	copied := l.serverOn(folder, folder+"/warehouse", original)
	require.ErrorContains(t, copied.start(""), "--warehouse "+original)
	require.ErrorContains(t, copied.start(folder), "--former-warehouse "+original)

	l.ok(copied.start(pathOf(original)))
	l.ok(copied.start(""))
	copied.requireGCRefused()
	copied.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})
	l.ok(copied.start(original))
	copied.gc(everything)
	copied.requireRows("main", 1, 2, 3, 4)
}

func TestCopiedDatabaseFileDoesNotWaitForTheOriginalsMark(t *testing.T) {
	l := newLake(t)
	l.ok(l.start(""))
	copied := l.copyDatabase()
	l.ok(copied.start(""))
	l.write("main", add(3, 9))
	copied.requireGCRefused()
	l.gc(everything)
}

func TestDatabaseThatHasRecordedNoWarehouse(t *testing.T) {
	l := newLake(t)
	original := l.Files().Warehouse().Root()
	for _, allowed := range []string{original, l.Folder, original + "/sales"} {
		folder := l.copyFolder()
		require.ErrorContains(t, l.serverOn(folder, folder+"/warehouse").start(""), "none of this database's tables")
		copied := l.serverOn(folder, folder+"/warehouse", allowed)
		l.ok(copied.start(""))
		copied.requireGCRefused()
	}
	l.ok(l.start(""))
	l.gc(everything)
}

func TestCopiesThatShareAnAllowedRootDoNotCollect(t *testing.T) {
	shared := t.TempDir() + "/shared"
	l := lakeAllowing(t, shared)
	folder := l.copyFolder()
	// The copy's root is wider, and it is confirmed though the original is alive.
	copied := l.serverOn(folder, folder+"/warehouse", filepath.Dir(shared))
	l.ok(copied.start(l.Folder + "/warehouse"))
	copied.gc(spec.GCRequest{Apply: true, ConfirmOwner: true})

	l.write("main", add(3, 9))
	l.ok(l.keeper.MarkOwner(l.ctx))
	copied.requireGCRefused()
}

func TestUnrelatedLakesShareAnAllowedRoot(t *testing.T) {
	shared := t.TempDir()
	lakes := []*lake{lakeAllowing(t, shared), lakeAllowing(t, shared)}
	for range 2 {
		for _, l := range lakes {
			l.write("main", overwrite(1, 2))
			l.ok(l.start(""))
			l.gc(everything)
			l.requireRows("main", 2)
		}
	}
}

func TestAllowedRootIsMarkedOnlyOnceGCHasFoldersThere(t *testing.T) {
	m := newMove(t, nil)
	marks := func() []string {
		found, err := filepath.Glob(pathOf(m.at(".icefork*")))
		m.ok(err)
		return found
	}
	m.ok(m.start(""))
	m.gc(everything)
	require.Empty(t, marks())
	require.Empty(t, m.adoptAndCollect())
	require.Len(t, marks(), 1)
}
