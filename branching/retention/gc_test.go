package retention_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

// everything collects all that no ref needs, and noHistory all of that which is not young.
var (
	everything = spec.GCRequest{
		Apply: true, Retention: spec.Retention{RetainHistory: duration(0), MinFileAge: duration(0)},
	}
	noHistory = spec.GCRequest{Apply: true, Retention: spec.Retention{RetainHistory: duration(0)}}
)

// dataFiles returns the paths of the files that the current rows of orders are in.
func (l *lake) dataFiles(at string, ids ...int64) (paths []string) {
	rows, err := l.Engine.Scan(l.Metadata(at))
	l.OK(err)
	for _, row := range rows {
		if slices.Contains(ids, row.ID) {
			paths = append(paths, pathOf(row.File()))
		}
	}
	require.Len(l.T, paths, len(ids))
	return paths
}

func (l *lake) dataFolder() string {
	return pathOf(l.Metadata("main").Properties[iceberg.DataPathProperty])
}

func (l *lake) plant(path string) string {
	l.OK(l.Engine.WriteFile(path, []byte("planted")))
	return path
}

// withGarbage returns a lake whose January was overwritten and expired, and the file that it was in.
func withGarbage(t testing.TB) (l *lake, replaced string) {
	l = newLake(t)
	replaced = l.dataFiles("main", 1)[0]
	l.Write("main", laketest.Overwrite(1, 5), sim.Expire(1))
	return l, replaced
}

func TestDryRunDeletesNothingAndPredictsTheRealRun(t *testing.T) {
	l, replaced := withGarbage(t)
	l.Clock.Advance(31 * day)
	before := l.onDisk()

	dry := l.gc(spec.GCRequest{})
	require.Equal(t, before, l.onDisk())
	l.requireRowsOnDisk("main^2", 1, 2, 3, 4)

	applied := l.gc(spec.GCRequest{Apply: true})
	require.NoFileExists(t, replaced)
	after, freed := l.onDisk(), int64(0)
	for path, size := range before {
		freed += size - after[path]
	}
	require.Positive(t, applied.TreeNodes)
	want := []int64{int64(len(before) - len(after)), freed, applied.TreeNodes}
	require.Equal(t, want, []int64{dry.Files, dry.Bytes, dry.TreeNodes})
	require.Equal(t, want, []int64{applied.Files, applied.Bytes, applied.TreeNodes})
	l.requireRowsOnDisk("main", 3, 4, 5)

	again := l.gc(spec.GCRequest{Apply: true})
	require.Zero(t, again.Files+again.TreeNodes)
}

func TestDroppedTableLosesAllItsFiles(t *testing.T) {
	l := newLake(t)
	statistics := l.plant(pathOf(l.Metadata("main").MetadataFolder()) + "/columns.stats")
	l.Write("main", sim.DeleteByPosition(sim.WithIDs(1)), setStatistics(l.Metadata("main"), statistics))
	l.collectLater()
	require.FileExists(t, statistics)
	l.requireRowsOnDisk("main", 2, 3, 4)

	l.DropTable("main", orders)
	l.Clock.Advance(29 * day)
	require.Zero(t, l.gc(spec.GCRequest{Apply: true}).Files, "the drop can still be undone")
	l.requireRowsOnDisk("main^1", 2, 3, 4)

	l.collectLater()
	require.Empty(t, l.onDisk())
	l.requireVerified()
}

func setStatistics(table *iceberg.Table, location string) sim.Operation {
	return sim.Updates(map[string]any{"action": "set-statistics", "statistics": map[string]any{
		"snapshot-id": table.Current().ID, "statistics-path": location,
		"file-size-in-bytes": 7, "file-footer-size-in-bytes": 1, "blob-metadata": []any{},
	}})
}

func TestEverySnapshotOfEveryRefOutlivesGC(t *testing.T) {
	l := newLake(t)
	l.NewTag("v1", "main")
	l.NewBranch("dev", "main")
	l.Write("dev", laketest.Overwrite(2, 6), sim.DeleteByPosition(sim.WithIDs(1)), sim.Tag("table-tag"),
		laketest.AddIn(3, 7).OnBranch("audit"))
	_, err := l.CreateBranch(l.Ctx, spec.CreateBranchRequest{Name: "empty", SchemaOnly: true})
	l.OK(err)
	l.Write("main", laketest.Overwrite(1, 5), sim.Compact(sim.All), sim.Expire(1))

	require.Positive(t, l.collectLater().Files)
	l.restart()
	l.requireRowsOnDisk("main", 3, 4, 5)
	l.requireRowsOnDisk("v1", 1, 2, 3, 4)
	l.requireRowsOnDisk("dev", 2, 6)
	require.Empty(t, l.Metadata("empty").Snapshots)
	l.requireVerified()
}

func TestDeletedBranchCanComeBackWhileHistoryIsKept(t *testing.T) {
	l := newLake(t)
	l.NewBranch("dev", "main")
	l.Write("dev", laketest.AddIn(3, 9))
	head, file := l.HeadRef("dev"), l.dataFiles("dev", 9)[0]
	l.Clock.Advance(100 * day)
	l.OK(l.DeleteBranch(l.Ctx, "dev", ""))

	l.gc(spec.GCRequest{Apply: true})
	l.requireRowsOnDisk(head, 1, 2, 3, 4, 9)
	l.collectLater()
	require.NoFileExists(t, file)
}

func TestUncommittedFilesGoOnlyOnceTheyAreOld(t *testing.T) {
	l := newLake(t)
	l.gc(noHistory)
	committed := l.onDisk()
	stale := l.Metadata("main")
	refused, err := l.Engine.Plan(stale, laketest.AddIn(3, 8))
	l.OK(err)
	staged, err := l.Catalog.StageTable(l.Ctx, l.Name("main", laketest.ID("sales.abandoned")), sim.Definition(2))
	l.OK(err)
	_, err = l.Engine.Plan(staged.Metadata, laketest.AddIn(1, 1))
	l.OK(err)
	uncommitted := l.onDisk()
	maps.DeleteFunc(uncommitted, func(path string, _ int64) bool { return committed[path] > 0 })
	require.Len(t, uncommitted, 6)

	slow, err := l.Engine.Plan(stale, laketest.AddIn(3, 9))
	l.OK(err)
	l.Clock.Advance(2 * day)
	require.Zero(t, l.gc(noHistory).Files)
	l.OK(l.TrySend(l.Name("main", laketest.ID(orders)), slow))
	require.Error(t, l.TrySend(l.Name("main", laketest.ID(orders)), refused))

	l.Clock.Advance(2 * day)
	l.gc(noHistory)
	for path := range uncommitted {
		require.NoFileExists(t, path)
	}
	l.requireRowsOnDisk("main", 1, 2, 3, 4, 9)
}

func TestForeignFoldersAreNeverSwept(t *testing.T) {
	l := newLake(t)
	root := pathOf(l.Files().Warehouse().Root())
	definition := sim.Definition(2)
	definition.Location = root + "/shared"
	definition.Properties[iceberg.DataPathProperty] = root + "/shared/data"
	_, err := l.Catalog.CreateTable(l.Ctx, l.Name("main", laketest.ID("sales.placed")), definition)
	l.OK(err)

	const uuid = "11111111-2222-4333-8444-555555555555"
	definition = sim.Definition(2)
	definition.Location = root + "/imported-" + uuid
	imported, err := iceberg.NewTable(definition, uuid, l.Clock.Now())
	l.OK(err)
	imported, err = l.Engine.Apply(imported, laketest.AddIn(1, 1))
	l.OK(err)
	location := definition.Location + "/metadata/v1.metadata.json"
	l.OK(l.Engine.WriteFile(location, imported.JSON()))
	_, err = l.Catalog.RegisterTable(l.Ctx, l.Name("main", laketest.ID("sales.imported")), location, false)
	l.OK(err)
	l.WriteTo("main", "sales.imported", sim.SetProperty(iceberg.DataPathProperty, definition.Location+"/moved"))
	l.DropTable("main", "sales.imported")

	outside := l.plant(filepath.Join(t.TempDir(), "precious"))
	l.OK(os.Symlink(filepath.Dir(outside), l.dataFolder()+"/link"))
	foreign := []string{
		outside, location, l.plant(root + "/notes"), l.plant(root + "/sales/notes"), l.plant(root + "/shared/data/theirs"),
		l.plant(filepath.Dir(l.dataFolder()) + "-copy/file"), l.plant(definition.Location + "/moved/theirs"),
	}
	orphan := l.plant(l.dataFolder() + "/orphan")
	l.collectLater()
	require.NoFileExists(t, orphan)
	for _, path := range foreign {
		require.FileExists(t, path)
	}
	l.requireOnDisk(imported)
}

func TestUnregisteredTableIsSparedEvenIfItIsRegisteredAgain(t *testing.T) {
	l, replaced := withGarbage(t)
	name := l.Name("main", laketest.ID(orders))
	given, err := l.Catalog.UnregisterTable(l.Ctx, name)
	l.OK(err)
	before := l.onDisk()
	l.collectLater()
	require.Equal(t, before, l.onDisk())

	_, err = l.Catalog.RegisterTable(l.Ctx, name, given.Location, false)
	l.OK(err)
	l.collectLater()
	require.FileExists(t, replaced)
	require.Equal(t, before, l.onDisk())
	l.requireRowsOnDisk("main", 3, 4, 5)
}

func TestTwoSpellingsAreOneFile(t *testing.T) {
	linked := func(l *lake, folder, link string) string {
		l.OK(os.Symlink(folder, link))
		return link
	}
	for name, respell := range map[string]func(l *lake, folder string) string{
		"one slash": func(_ *lake, folder string) string { return "file:" + folder },
		"no scheme": func(_ *lake, folder string) string { return folder },
		"localhost": func(_ *lake, folder string) string { return "FILE://localhost" + folder },
		"doubled slashes": func(_ *lake, folder string) string {
			return "file://" + strings.ReplaceAll(folder, "/sales/", "//sales//") + "/"
		},
		"a link in the warehouse": func(l *lake, folder string) string {
			return linked(l, folder, filepath.Join(l.Folder, "warehouse", "alias"))
		},
		"a link in the table's folder": func(l *lake, folder string) string { return linked(l, "data", folder+"-alias") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			folder, write := l.dataFolder(), l.Engine.WriteFile
			l.Engine.WriteFile = func(location string, data []byte) error {
				return write(strings.TrimPrefix(location, "FILE://localhost"), data)
			}
			l.Write("main", sim.SetProperty(iceberg.DataPathProperty, respell(l, folder)), laketest.AddIn(3, 9))
			file := filepath.Base(l.dataFiles("main", 9)[0])
			checksum, orphan := l.plant(folder+"/."+file+".crc"), l.plant(folder+"/orphan")
			l.collectLater()
			require.FileExists(t, folder+"/"+file)
			require.FileExists(t, checksum)
			require.NoFileExists(t, orphan)
			l.requireVerified()
		})
	}
}

func TestFolderThatIsListedInAnotherCaseKeepsItsFiles(t *testing.T) {
	l := newLake(t)
	folder := l.dataFolder()
	var listed []string
	for id, names := range [][2]string{{"/region=EU", "/region=eu"}, {"/region=us", "/region=US"}} {
		l.Write("main", sim.SetProperty(iceberg.DataPathProperty, folder+names[0]), laketest.AddIn(3, int64(10+id)))
		listed = append(listed, folder+names[1]+"/"+filepath.Base(l.dataFiles("main", int64(10+id))[0]))
		l.OK(os.Rename(folder+names[0], folder+names[1]))
	}
	orphan := l.plant(folder + "/region=US/orphan")
	l.collectLater()
	require.NoFileExists(t, orphan)
	for _, path := range listed {
		require.FileExists(t, path)
	}
}

func TestManifestThatIsAlsoNamedAsStatisticsIsStillRead(t *testing.T) {
	l := newLake(t)
	l.CreateTable("main", "sales.a", 2, "month")
	l.WriteTo("main", "sales.a", laketest.AddIn(1, 1))
	l.WriteTo("main", "sales.a",
		setStatistics(l.Load("main", "sales.a").Metadata, l.Metadata("main").Current().ManifestList))
	l.collectLater()
	l.requireRowsOnDisk("main", 1, 2, 3, 4)
}

// avroBlocks cuts a file after its header and after each block.
func avroBlocks(data []byte) [][]byte {
	const markerBytes = 16
	parts := bytes.SplitAfter(data, data[len(data)-markerBytes:])
	return parts[:len(parts)-1]
}

func TestDamagedFileSparesItsTableAndNoOther(t *testing.T) {
	l, replaced := withGarbage(t)
	l.CreateTable("main", "sales.other", 2, "month")
	other := pathOf(l.Load("main", "sales.other").Metadata.MetadataFolder())
	l.Clock.Advance(31 * day)
	loaded := l.Load("main", orders)
	entries, err := l.Engine.Entries(loaded.Metadata.Current())
	l.OK(err)
	for _, location := range []string{loaded.Location, loaded.Metadata.Current().ManifestList, entries[0].Manifest} {
		path := pathOf(location)
		whole, err := os.ReadFile(path)
		l.OK(err)
		damages := map[string][]byte{
			"missing": nil, "empty": {}, "noise": []byte("noise"), "halved": whole[:len(whole)/2],
			"two bytes short": whole[:len(whole)-2],
		}
		if strings.HasSuffix(path, ".avro") {
			damages["header alone"] = avroBlocks(whole)[0]
		}
		for damage, data := range damages {
			l.OK(os.Remove(path))
			if data != nil {
				l.OK(os.WriteFile(path, data, 0o666))
			}
			before := l.onDisk()
			l.plant(other + "/orphan")
			job := l.gc(spec.GCRequest{Apply: true})
			require.Equal(t, before, l.onDisk(), "%s, %s", path, damage)
			require.NotEmpty(t, job.Spared)
			require.Contains(t, job.Spared[0].Reason, orders)
			require.Contains(t, job.Spared[0].Reason, filepath.Base(path))
			l.OK(os.WriteFile(path, whole, 0o666))
		}
	}
	l.requireRowsOnDisk("main", 3, 4, 5)
	require.Empty(t, l.gc(spec.GCRequest{Apply: true}).Spared)
	require.NoFileExists(t, replaced)
}

func TestDamagedTableSparesTheFoldersThatItPointsInto(t *testing.T) {
	l := newLake(t)
	l.CreateTable("main", "sales.lender", 2, "month")
	l.CreateTable("main", "sales.other", 2, "month")
	lent := l.Load("main", "sales.lender").Metadata.Properties[iceberg.DataPathProperty]
	orphan := l.plant(pathOf(l.Load("main", "sales.other").Metadata.MetadataFolder()) + "/orphan")
	l.StoreProperty("main", orders, iceberg.DataPathProperty, lent+"/a")
	l.Write("main", laketest.AddIn(3, 8))
	l.StoreProperty("main", orders, iceberg.DataPathProperty, lent+"/b")
	l.Write("main", laketest.AddIn(4, 9))
	hidden := l.dataFiles("main", 9)[0]
	entries, err := l.Engine.Entries(l.Metadata("main").Current())
	l.OK(err)
	for _, e := range entries {
		if pathOf(e.Path) == hidden {
			l.plant(pathOf(e.Manifest))
		}
	}
	l.DropTable("main", "sales.lender")

	l.Clock.Advance(31 * day)
	reclaimable := l.storageOf("").ReclaimableBytes
	require.Equal(t, reclaimable, l.gc(spec.GCRequest{Apply: true}).Bytes)
	require.FileExists(t, hidden)
	require.NoFileExists(t, orphan)
}

func TestListWithFewerFilesThanItsSnapshotSparesThatTable(t *testing.T) {
	l := newLake(t)
	shorter, err := os.ReadFile(pathOf(l.Metadata("main^1").Current().ManifestList))
	l.OK(err)
	unlisted := l.dataFiles("main", 3)[0]
	l.CreateTable("main", "sales.other", 2, "month")
	orphan := l.plant(pathOf(l.Load("main", "sales.other").Metadata.MetadataFolder()) + "/orphan")
	// This is how a list reads that has lost its last block.
	l.OK(os.WriteFile(pathOf(l.Metadata("main").Current().ManifestList), shorter, 0o666))

	l.collectLater()
	require.FileExists(t, unlisted)
	require.NoFileExists(t, orphan)
	result, err := l.reporter.Verify(l.Ctx)
	l.OK(err)
	require.Len(t, result.Problems, 1)
	require.Contains(t, result.Problems[0].Message, "lists 1 files, and its snapshot says 2")
}

func TestARequestKeepsWhatTheServersSettingsKeep(t *testing.T) {
	for _, settings := range []spec.Retention{{RetainHistory: duration(90 * day)}, {MinFileAge: duration(90 * day)}} {
		l, _ := withGarbage(t)
		l.Retention = settings
		l.Clock.Advance(60 * day)
		report, err := l.reporter.Storage(l.Ctx, "", spec.Retention{})
		l.OK(err)
		require.Zero(t, report.ReclaimableBytes)
		require.Zero(t, l.gc(spec.GCRequest{Apply: true}).Files)
		l.Clock.Advance(60 * day)
		require.Positive(t, l.gc(spec.GCRequest{Apply: true}).Files)
	}
}
