package retention_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store/storetest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// copyDatabase returns a server on a copy of the database, and on the same warehouse.
func (l *lake) copyDatabase() *lake {
	l.ok(l.keeper.MarkOwner(l.ctx))
	folder := l.t.TempDir()
	storetest.Copy(l.t, l.Folder, folder)
	l.ok(os.Symlink(filepath.Join(l.Folder, "warehouse"), filepath.Join(folder, "warehouse")))
	copied := *l
	copied.serve(folder, l.Files().Warehouse().Root())
	return &copied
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
