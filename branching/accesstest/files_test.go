package accesstest

import (
	"bytes"
	"context"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const trinoSuffix = "-0123456789abcdef0123456789abcdef"

func (l *lake) reach(ctx context.Context, at string, table spec.Identifier) catalog.AllowedFolders {
	l.T.Helper()
	reach, err := l.Catalog.AllowedFolders(ctx, l.Name(at, table), "")
	l.OK(err)
	return reach
}

func (l *lake) place(below string) string { return l.Files().Warehouse().Root() + "/" + below }

func filesFolder(t *iceberg.Table) string { return strings.TrimSuffix(t.MetadataFolder(), "/metadata") }

func at(location string) iceberg.TableDefinition {
	definition := sim.Definition(2)
	definition.Location = location
	return definition
}

func (l *lake) read(location string) []byte {
	data, err := l.Engine.ReadFile(location)
	l.OK(err)
	return data
}

// complete commits a staged table as engines do, after these operations.
func (l *lake) complete(
	ctx context.Context, branch string, table spec.Identifier, staged *iceberg.Table, ops ...sim.Operation,
) error {
	change := decode[catalog.TableChange](l,
		`{"requirements": [{"type": "assert-create"}], "updates": [{"action": "assign-uuid", "uuid": %q},
		{"action": "add-schema", "schema": %s}, {"action": "set-current-schema", "schema-id": -1},
		{"action": "set-location", "location": %q}]}`,
		staged.UUID, schemaJSON, staged.Location)
	for _, op := range ops {
		planned, err := l.Engine.Plan(staged, op)
		l.OK(err)
		change.Updates = append(change.Updates, planned.Updates...)
	}
	change.Table = table
	return laketest.ErrorOf(l.Catalog.CommitTable(ctx, l.Name(branch, table).Ref, change))
}

// foreign stores a table that no catalog knows, and returns its metadata file.
func (l *lake) foreign(location string, ops ...sim.Operation) string {
	table, err := iceberg.NewTable(at(location), uuid.NewString(), l.Now())
	l.OK(err)
	table, err = l.Engine.Apply(table, ops...)
	l.OK(err)
	file := table.MetadataFolder() + "/" + table.UUID + ".metadata.json"
	l.OK(l.Engine.WriteFile(file, table.JSON()))
	return file
}

func TestReachIsWritableOnlyWhereAWriteWouldLand(t *testing.T) {
	l := newLake(t)
	ann, table := l.ann(writeSales), l.Load("main", laketest.Orders).Metadata
	own := []string{table.Location, filesFolder(table)}
	assert.ElementsMatch(t, own, l.reach(ann, "ann.dev", orders).Write)

	l.must(l.CreateTag(l.root, spec.CreateTagRequest{Name: "v1"}))
	l.NewBranch("old", "main")
	l.must(l.UpdateBranch(l.root, "old", spec.UpdateBranchRequest{State: new(spec.StateArchived)}))
	l.MustSetRules("main", spec.Rules{MergeOnly: true})
	for _, reach := range []catalog.AllowedFolders{
		l.reach(l.as("reader", readAll), "ann.dev", orders),
		l.reach(l.as("reviewer", readAll, grant(spec.PrivilegeMerge, "", "")), "ann.dev", orders),
		l.reach(ann, "v1", orders), l.reach(ann, "ann.dev^1", orders), l.reach(ann, "old", orders),
		l.reach(ann, "main", orders),
	} {
		assert.ElementsMatch(t, own, reach.Read)
		assert.Empty(t, reach.Write)
	}
	for _, other := range []string{l.Load("main", secret.String()).Metadata.UUID, "\x00"} {
		require.ErrorIs(t, laketest.ErrorOf(l.Catalog.AllowedFolders(ann, l.Name("ann.dev", orders), other)),
			fault.NoSuchTable)
	}
}

func TestTableThatMovedOutOfSightIsOutOfReachOnOldRefs(t *testing.T) {
	l := newLake(t)
	ann := l.ann()
	l.OK(l.rename(l.root, "main", orders, laketest.ID(marker+".orders")))
	assert.Equal(t, catalog.AllowedFolders{}, l.reach(ann, "ann.dev", orders))
	reach := l.reach(l.as("ann", readAll, writeOwn), "ann.dev", orders)
	assert.NotEmpty(t, reach.Read)
	assert.Empty(t, reach.Write)
}

func TestStagedCreateIsItsCreators(t *testing.T) {
	l := newLake(t)
	ann, bob := l.ann(writeSales), l.as("bob", readSales, writeSales)
	for table, location := range map[string]string{"spark": "", "trino": l.place("sales/trino" + trinoSuffix)} {
		name := l.Name("main", laketest.ID("sales."+table))
		staged, err := l.Catalog.StageTable(ann, name, at(location))
		l.OK(err)
		reach, err := l.Catalog.AllowedFolders(ann, name, staged.Metadata.UUID)
		l.OK(err)
		assert.ElementsMatch(t, []string{staged.Metadata.Location, filesFolder(staged.Metadata)}, reach.Write)
		require.ErrorIs(t, laketest.ErrorOf(l.Catalog.AllowedFolders(bob, name, staged.Metadata.UUID)), fault.NoSuchTable)
		require.ErrorIs(t,
			laketest.ErrorOf(l.Catalog.AllowedFolders(ann, l.Name("main", laketest.ID("sales.other")), staged.Metadata.UUID)),
			fault.NoSuchTable)

		l.forbidden(l.complete(bob, "main", name.Identifier, staged.Metadata))
		l.forbidden(l.complete(ann, "main", laketest.ID("sales.other"), staged.Metadata))
		l.OK(l.complete(ann, "main", name.Identifier, staged.Metadata, laketest.Add(1)))
		assert.Equal(t, reach, l.reach(bob, "main", name.Identifier))
		l.forbidden(l.complete(ann, "ann.dev", name.Identifier, staged.Metadata))
	}
	l.forbidden(l.complete(ann, "main", laketest.ID("sales.mine"), l.Load("main", secret.String()).Metadata))
}

func TestNoLocationOrPathReachesAnotherTable(t *testing.T) {
	l := newLake(t)
	ann := l.ann()
	l.OK(l.TryCreateTable("main", "sales.neighbour"))
	victim := l.Load("main", secret.String()).Metadata
	neighbour := l.Load("main", "sales.neighbour").Metadata
	before := l.reach(ann, "ann.dev", orders)
	occupied := l.place("sales/foreign" + trinoSuffix)
	l.foreign(occupied)
	own := l.Load("main", laketest.Orders).Metadata.UUID
	l.must(l.Catalog.CreateView(ann, l.Name("ann.dev", laketest.ID("sales.view")),
		l.view(l.place("sales/view"+trinoSuffix))))
	for _, folder := range []string{
		victim.Location, victim.MetadataFolder(), filesFolder(victim) + "/" + own, l.place(marker),
		l.place(marker + "/new" + trinoSuffix),
		l.place("sales"), neighbour.Location, filesFolder(neighbour), filesFolder(neighbour) + "/in" + trinoSuffix, occupied,
		l.place("sales/*" + trinoSuffix),
	} {
		move := map[string]any{"action": "set-location", "location": folder}
		l.forbidden(l.commit(ann, "ann.dev", orders, sim.Updates(move)))
		l.forbidden(laketest.ErrorOf(l.Catalog.CreateTable(ann, l.Name("ann.dev", laketest.ID("sales.new")), at(folder))))
		l.forbidden(laketest.ErrorOf(l.Catalog.StageTable(ann, l.Name("ann.dev", laketest.ID("sales.new")), at(folder))))
		l.forbidden(laketest.ErrorOf(l.Catalog.CreateView(ann, l.Name("ann.dev", laketest.ID("sales.new")), l.view(folder))))
		l.forbidden(laketest.ErrorOf(l.Catalog.CommitView(ann, l.Name("ann.dev", laketest.ID("sales.view")), nil,
			decode[[]iceberg.ViewUpdate](l, `[{"action": "set-location", "location": %q}]`, folder))))
		l.forbidden(l.Catalog.CreateNamespace(ann, l.Name("ann.dev", laketest.ID("sales.eu.")),
			map[string]string{"location": folder}))
		for _, property := range []string{
			iceberg.DataPathProperty, iceberg.MetadataPathProperty, "write.object-storage.path", "write.folder-storage.path",
		} {
			l.forbidden(l.commit(ann, "ann.dev", orders, sim.SetProperty(property, folder)))
		}
	}
	assert.Equal(t, before, l.reach(ann, "ann.dev", orders))

	// A plain name could become a namespace's folder, so it is a location that gives no reach.
	plain := l.place("sales/plain")
	l.OK(l.commit(ann, "ann.dev", orders, sim.Updates(map[string]any{"action": "set-location", "location": plain})))
	l.forbidden(l.commit(ann, "ann.dev", orders, sim.SetProperty(iceberg.DataPathProperty, plain)))
	assert.Equal(t, before, l.reach(ann, "ann.dev", orders))
	moved := l.place("sales/cold-" + own)
	l.OK(l.commit(ann, "ann.dev", orders, sim.SetProperty(iceberg.DataPathProperty, moved+"/data"), laketest.Add(3)))
	assert.ElementsMatch(t, append(before.Write, moved), l.reach(ann, "ann.dev", orders).Write)
}

func TestOnlyAnAdministratorConfiguresATablesReaders(t *testing.T) {
	l := newLake(t)
	ann, name := l.ann(), l.Name("ann.dev", laketest.ID("sales.new"))
	staged, err := l.Catalog.StageTable(ann, name, at(""))
	l.OK(err)
	for _, property := range []string{
		"uri", "s3.signer.uri", "s3.proxy-uri", "gcs.service.host", "adls.blob-storage-authority", "py-io-impl",
	} {
		definition := at("")
		definition.Properties[property] = "a"
		l.Refused(laketest.ErrorOf(l.Catalog.CreateTable(ann, name, definition)), fault.Forbidden, property)
		l.Refused(l.complete(ann, "ann.dev", name.Identifier, staged.Metadata, sim.SetProperty(property, "a")),
			fault.Forbidden, property)
		l.forbidden(l.commit(ann, "ann.dev", orders, sim.SetProperty(property, "a")))
		l.OK(l.commit(l.root, "ann.dev", orders, sim.SetProperty(property, "a")))
		l.forbidden(l.commit(ann, "ann.dev", orders, sim.SetProperty(property, "b")))
	}
	l.OK(l.commit(ann, "ann.dev", orders, sim.SetProperty("client", "a"), laketest.Add(3)))
}

func TestOnlyAnAdministratorRegisters(t *testing.T) {
	l := newLake(t)
	ann, name, victim := l.ann(), l.Name("ann.dev", laketest.ID("sales.mine")), l.Load("main", secret.String())
	for _, location := range []string{victim.Location, victim.Location + ".missing"} {
		l.forbidden(laketest.ErrorOf(l.Catalog.RegisterTable(ann, name, location, false)))
		l.forbidden(laketest.ErrorOf(l.Catalog.RegisterView(ann, name, location)))
		l.forbidden(laketest.ErrorOf(l.Catalog.RegisterFunction(ann, name, catalog.Function{Location: location}, false)))
	}
	l.forbidden(laketest.ErrorOf(l.Catalog.RegisterFunction(ann, name, l.function(victim.Metadata.UUID), false)))
	l.must(l.Catalog.RegisterFunction(ann, name, l.function(uuid.NewString()), false))
}

func TestRegisteredTableReachesItsOwnFoldersWhichGCLeavesAlone(t *testing.T) {
	l := newLake(t)
	ann, outer, inner := l.as("ann", readSales, writeSales), l.place("hive/db"), l.place("hive/db/pay")
	l.must(l.Catalog.RegisterTable(l.root, l.Name("main", laketest.ID("sales.old")), l.foreign(outer, laketest.Add(1)),
		false))
	table := l.Load("main", "sales.old").Metadata
	assert.ElementsMatch(t, []string{outer, filesFolder(table)}, l.reach(ann, "main", laketest.ID("sales.old")).Write)
	l.OK(l.commit(ann, "main", laketest.ID("sales.old"), laketest.Add(2)))
	_, page, err := l.Catalog.PlanScan(ann, l.Name("main", laketest.ID("sales.old")), scan.Request{})
	l.OK(err)
	assert.Len(t, page.Tasks(scan.Standard).FileTasks, 2)

	l.must(l.Catalog.RegisterTable(l.root, l.Name("main", laketest.ID(marker+".old")), l.foreign(inner, laketest.Add(1)),
		false))
	assert.ElementsMatch(t, []string{outer + "/data", outer + "/metadata", filesFolder(table)},
		l.reach(ann, "main", laketest.ID("sales.old")).Read)
	assert.Contains(t, l.reach(l.root, "main", laketest.ID(marker+".old")).Read, inner)
	swept, err := l.Store().FoldersOf(t.Context(), table.UUID)
	l.OK(err)
	assert.Empty(t, swept)
}

func TestCommitNamesNoOtherTablesFiles(t *testing.T) {
	l := newLake(t)
	ann, list := l.ann(), l.Load("main", secret.String()).Metadata.Current().ManifestList
	for _, update := range []map[string]any{
		{"action": "add-snapshot", "snapshot": map[string]any{
			"snapshot-id": 5, "sequence-number": 5, "timestamp-ms": l.Now().UnixMilli(), "manifest-list": list,
			"summary": map[string]string{"operation": "append"},
		}},
		{"action": "set-partition-statistics", "partition-statistics": map[string]any{
			"snapshot-id": l.Load("main", laketest.Orders).Metadata.Current().ID, "statistics-path": list,
			"file-size-in-bytes": 1,
		}},
	} {
		l.Refused(l.commit(ann, "ann.dev", orders, sim.Updates(update)), fault.BadRequest, "outside the table's own folders")
	}
}

// A writer's credentials can overwrite its table's files after the commit, so these checks are made as files are read.
func TestOverwrittenFilesLeadTheServerToNoOtherTable(t *testing.T) {
	for name, overwrite := range map[string]func(l *lake, own, victim catalog.Table) error{
		"manifest list": func(l *lake, own, victim catalog.Table) error {
			return l.Engine.WriteFile(own.Metadata.Current().ManifestList, l.read(victim.Metadata.Current().ManifestList))
		},
		"metadata with another list": func(l *lake, own, victim catalog.Table) error {
			return l.Engine.WriteFile(own.Location,
				bytes.ReplaceAll(own.Metadata.JSON(), []byte(own.Metadata.Current().ManifestList),
					[]byte(victim.Metadata.Current().ManifestList)))
		},
		"metadata with another UUID": func(l *lake, own, victim catalog.Table) error {
			return l.Engine.WriteFile(own.Location, victim.Metadata.JSON())
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			ann := l.ann()
			l.OK(l.commit(ann, "ann.dev", orders, laketest.Add(3)))
			l.Write("main", laketest.Add(4))
			own := l.Load("ann.dev", laketest.Orders)
			l.OK(overwrite(l, own, l.Load("main", secret.String())))
			l.Files().Forget(own.Location)

			_, _, err := l.Catalog.PlanScan(ann, l.Name("ann.dev", orders), scan.Request{})
			require.ErrorIs(t, err, fault.BadRequest)
			diff, err := l.Diff(ann, spec.DiffQuery{From: "main", To: "ann.dev"}, spec.Page{})
			l.OK(err)
			assert.Regexp(t, "outside the table's own folders|overwritten", diff.Changes[0].Details.Unreadable)
			assert.Zero(t, diff.Changes[0].Details.Added)
			require.ErrorIs(t, l.merge(l.root, "ann.dev", "main"), fault.MergeConflict)
			l.MustSetRules("ann.dev", spec.Rules{
				Contracts: []spec.Contract{{Table: orders, Columns: []spec.ColumnContract{{Name: "id", Max: []byte("0")}}}},
			})
			_, err = l.Catalog.CommitTable(ann, l.Name("ann.dev", orders).Ref, catalog.TableChange{
				Table: orders, Updates: decode[[]iceberg.TableUpdate](l, `[{"action": "set-properties", "updates": {"a": "b"}}]`),
			})
			require.Error(t, err)
			assert.Regexp(t, "outside the table's own folders|overwritten", err.Error())

			l.OK(l.DeleteRules(l.root, "ann.dev"))
			l.OK(l.Catalog.Drop(ann, spec.KindTable, l.Name("ann.dev", orders)))
			l.must(l.RestoreTable(ann, "ann.dev", spec.RestoreTableRequest{Table: orders, From: "ann.dev^2"}))
			assert.Equal(t, []int64{1, 2}, l.IDs("ann.dev"))
		})
	}
}

func TestOverwrittenPathsGiveNoClaim(t *testing.T) {
	l := newLake(t)
	ann := l.ann()
	own := l.Load("ann.dev", laketest.Orders)
	before := l.reach(ann, "ann.dev", orders)
	victim := l.reach(l.root, "main", secret)
	inside := filesFolder(l.Load("main", secret.String()).Metadata) + "/" + own.Metadata.UUID
	overwritten, err := l.Engine.Apply(own.Metadata, sim.SetProperty("write.object-storage.path", inside))
	l.OK(err)
	l.OK(l.Engine.WriteFile(own.Location, overwritten.JSON()))
	l.Files().Forget(own.Location)

	l.forbidden(l.commit(ann, "ann.dev", orders, sim.SetProperty(iceberg.DataPathProperty, inside)))
	l.forbidden(l.commit(ann, "ann.dev", orders, sim.Updates(map[string]any{
		"action": "set-location", "location": inside,
	})))
	l.OK(l.commit(ann, "ann.dev", orders, laketest.Add(3)))
	assert.Equal(t, before, l.reach(ann, "ann.dev", orders))
	assert.Equal(t, victim, l.reach(l.root, "main", secret))
}

func TestImportAndAdoptionTakeNoOtherTablesFolder(t *testing.T) {
	l := newLake(t)
	ann, victim := l.as("ann", readSales, writeSales), l.reach(l.root, "main", secret)
	inside := filesFolder(l.Load("main", secret.String()).Metadata)
	request := spec.ImportRequest{Identifier: laketest.ID("sales.old"), MetadataLocation: l.foreign(inside)}
	l.forbidden(laketest.ErrorOf(l.Catalog.Import(ann, "main", request)))
	l.forbidden(laketest.ErrorOf(l.collector.Adopt(ann, spec.AdoptRequest{})))

	l.must(l.Catalog.Import(l.root, "main", request))
	listing, err := l.collector.Adopt(l.root, spec.AdoptRequest{})
	l.OK(err)
	l.must(l.collector.Adopt(l.root, spec.AdoptRequest{Confirm: listing.Token}))
	assert.Equal(t, []string{filesFolder(l.Load("main", request.Identifier.String()).Metadata)},
		l.reach(ann, "main", request.Identifier).Read)
	assert.Equal(t, victim, l.reach(l.root, "main", secret))
}

func TestRegisterUnderANewUUIDIsCheckedAgainstGC(t *testing.T) {
	l := newLake(t)
	original := l.Load("main", laketest.Orders).Metadata
	clone := l.place("elsewhere/clone.metadata.json")
	l.OK(l.Engine.WriteFile(clone, bytes.Replace(original.JSON(), []byte(`"table-uuid":"`+original.UUID),
		[]byte(`"table-uuid":"`+uuid.NewString()), 1)))
	register := func(name, location string) error {
		return laketest.ErrorOf(l.Catalog.RegisterTable(l.root, l.Name("main", laketest.ID("sales."+name)), location, false))
	}
	job := store.GCJob{ID: "job", Running: true, Applies: true, AliveAt: l.Now().UnixMicro(), Record: []byte("{}")}
	l.OK(l.Store().WriteAlone(t.Context(), func(tx *store.Tx) error {
		return tx.SetHorizon(store.Horizon{At: 1, SetAt: l.Now().UnixMicro()}, nil)
	}))
	l.OK(l.Store().Write(t.Context(), func(tx *store.Tx) error { return tx.PutGCJob(job) }))
	require.ErrorIs(t, register("clone", clone), fault.Unavailable)
	for folder, refusal := range map[string]error{
		original.MetadataFolder(): fault.Unavailable, l.place("elsewhere"): nil,
	} {
		view, err := iceberg.NewView(l.view(l.place("elsewhere/view")), uuid.NewString(), l.Now())
		l.OK(err)
		l.OK(l.Engine.WriteFile(folder+"/view.json", view.JSON()))
		l.OK(l.Engine.WriteFile(folder+"/function.json", l.function(uuid.NewString()).Metadata.JSON()))
		name := l.Name("main", laketest.ID("sales."+path.Base(folder)))
		require.ErrorIs(t, laketest.ErrorOf(l.Catalog.RegisterView(l.root, name, folder+"/view.json")), refusal)
		require.ErrorIs(t,
			laketest.ErrorOf(l.Catalog.RegisterFunction(l.root, name, catalog.Function{Location: folder + "/function.json"},
				false)),
			refusal)
	}
	l.OK(register("apart", l.foreign(l.place("hive/apart"), laketest.Add(1))))

	// The collection is taken for dead, after it deleted the data files.
	l.OK(os.RemoveAll(strings.TrimPrefix(filesFolder(original), "file://") + "/data"))
	l.Clock.Advance(24 * time.Hour)
	l.Refused(register("clone", clone), fault.Gone, path.Base(filesFolder(original))+"/data")
}
