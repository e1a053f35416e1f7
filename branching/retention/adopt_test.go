package retention_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// move is a lake that may reach the warehouse of an old one, whose tables lie in plain folders.
type move struct {
	*lake
	old *lake
}

// newMove has imported orders, with the row 1, from the folder db/orders.
func newMove(t *testing.T, properties func(m move) map[string]string, allowed ...string) move {
	m := move{emptyLake(t), emptyLake(t)}
	m.old.Catalog, m.Engine = catalog.New(m.old.Lake.Lake, catalog.Options{FilesInTableLocation: true}), m.old.Engine
	roots := []string{m.at("")}
	for _, folder := range allowed {
		roots = append(roots, m.at(folder))
	}
	m.restart(roots...)
	if properties == nil {
		properties = func(move) map[string]string { return nil }
	}
	m.createOld(orders, "db/orders", properties(m))
	m.bring(orders)
	return m
}

// at returns a location in the old warehouse.
func (m move) at(path string) string { return m.old.Files().Warehouse().Root() + "/" + path }

func (m move) createOld(table, folder string, properties map[string]string) {
	definition := sim.Definition(2, "month")
	definition.Location, definition.Properties = m.at(folder), properties
	_, err := m.old.Catalog.CreateTable(m.Ctx, m.Name("main", laketest.ID(table)), definition)
	m.OK(err)
	m.old.WriteTo("main", table, laketest.AddIn(1, 1))
}

func (m move) bring(table string) {
	_, err := m.Catalog.Import(m.Ctx, "main", spec.ImportRequest{
		Identifier: laketest.ID(table), MetadataLocation: m.old.Load("main", table).Location,
	})
	m.OK(err)
}

func (m move) put(path string) {
	m.OK(m.Files().Warehouse().Write(m.Ctx, m.at(path), []byte("{}")))
}

// adoptAndCollect returns the refusals by folder. Only the adopted folders may lose files.
func (m move) adoptAndCollect() map[string]string {
	listing, err := m.collector.Adopt(m.Ctx, spec.AdoptRequest{})
	m.OK(err)
	adoption, err := m.collector.Adopt(m.Ctx, spec.AdoptRequest{Confirm: listing.Token})
	m.OK(err)
	refusals, spared := map[string]string{}, m.old.onDisk()
	for _, folder := range adoption.Folders {
		if folder.Refusal != "" {
			refusals[folder.Location] = folder.Refusal
			continue
		}
		maps.DeleteFunc(spared, func(path string, _ int64) bool {
			return strings.HasPrefix(path, pathOf(folder.Location)+"/")
		})
	}
	m.collectLater()
	require.Subset(m.T, m.old.onDisk(), spared)
	return refusals
}

func TestAFolderThatMayNotBeTheTablesAloneIsNotAdopted(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(m move)
		allowed []string
		refusal string
	}{
		"shared with an unknown table": {arrange: func(m move) {
			m.createOld("sales.b", "db/orders", nil)
		}, refusal: "metadata of another table"},
		"holding an unknown table": {arrange: func(m move) {
			m.createOld("sales.b", "db/orders/x/b", nil)
		}, refusal: "metadata of another table"},
		"in an unknown table": {arrange: func(m move) { m.createOld("sales.b", "db", nil) }, refusal: "it lies in"},
		"in a known table": {arrange: func(m move) {
			m.createOld("sales.b", "db", nil)
			m.bring("sales.b")
		}, refusal: "a folder of another table"},
		"holding a known table's data": {arrange: func(m move) {
			m.createOld("sales.b", "db/b", map[string]string{iceberg.DataPathProperty: m.at("db/orders/b")})
			m.bring("sales.b")
		}, refusal: "a folder of another table"},
		"linked to by a known table": {arrange: func(m move) {
			m.OK(os.Symlink("orders", pathOf(m.at("db/link"))))
			m.createOld("sales.b", "db/b", map[string]string{iceberg.DataPathProperty: m.at("db/link/b")})
			m.bring("sales.b")
		}, refusal: "a folder of another table"},
		"an allowed root":         {allowed: []string{"db/orders"}, refusal: "a root of"},
		"holding an allowed root": {allowed: []string{"db/orders/more"}, refusal: "a root of"},
		"with damaged metadata": {arrange: func(m move) {
			m.put("db/orders/metadata/v9.metadata.json")
		}, refusal: "is damaged"},
		"with a Delta log": {arrange: func(m move) {
			m.put("db/orders/_delta_log/0.json")
		}, refusal: "another format"},
		"written to at the source": {arrange: func(m move) {
			m.old.Clock.Advance(time.Second)
			m.old.Write("main", laketest.AddIn(1, 2))
		}, refusal: "another catalog has written"},
		"altered at the source": {arrange: func(m move) {
			m.old.Clock.Advance(time.Second)
			m.old.Write("main", sim.DropColumn("value"))
		}, refusal: "another catalog has written"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMove(t, nil, c.allowed...)
			if c.arrange != nil {
				c.arrange(m)
			}
			m.put("db/orders/data/orphan")
			require.Contains(t, m.adoptAndCollect()[m.at("db/orders")], c.refusal)
			require.FileExists(t, pathOf(m.at("db/orders/data/orphan")))
			m.old.requireOnDisk(m.old.Load("main", orders).Metadata)
			m.requireVerified()
		})
	}
}

func TestAnAdoptedFolderIsSparedOnceSomethingElseUsesIt(t *testing.T) {
	for reason, intrude := range map[string]func(m move){
		"metadata of another table": func(m move) { m.createOld("sales.b", "db/orders", nil) },
		"another format":            func(m move) { m.put("db/orders/_delta_log/0.json") },
		"is damaged":                func(m move) { m.put("db/orders/metadata/v9.metadata.json") },
	} {
		t.Run(reason, func(t *testing.T) {
			m := newMove(t, nil)
			require.Empty(t, m.adoptAndCollect())
			require.Empty(t, m.collectLater().Spared)
			intrude(m)
			m.put("db/orders/data/theirs")
			before := m.old.onDisk()

			job := m.collectLater()
			require.Equal(t, before, m.old.onDisk())
			require.Len(t, job.Spared, 1)
			require.Equal(t, m.at("db/orders"), job.Spared[0].Location)
			require.Contains(t, job.Spared[0].Reason, reason)
		})
	}
}

func TestAFolderOfDataAloneIsNotAdopted(t *testing.T) {
	shared := func(m move) map[string]string { return map[string]string{iceberg.DataPathProperty: m.at("data")} }
	m := newMove(t, shared)
	m.createOld("sales.b", "db/b", shared(m))
	refusals := m.adoptAndCollect()
	require.Len(t, refusals, 1)
	require.Contains(t, refusals[m.at("data")], "other tables may use it too")
	m.requireRowsOnDisk("main", 1)
	m.old.requireOnDisk(m.old.Load("main", "sales.b").Metadata)
}

func TestWritesMadeHereDoNotLookLikeTheSources(t *testing.T) {
	inPlace := func(m move) map[string]string {
		return map[string]string{iceberg.MetadataPathProperty: m.at("db/orders/metadata")}
	}
	for _, properties := range []func(move) map[string]string{nil, inPlace} {
		m := newMove(t, properties)
		m.Write("main", laketest.AddIn(1, 2), laketest.AddIn(1, 3))
		m.collectLater()
		m.Write("main", laketest.AddIn(1, 4), laketest.AddIn(1, 5))
		require.Empty(t, m.adoptAndCollect())
		m.requireRowsOnDisk("main", 1, 2, 3, 4, 5)
	}
}

func TestAnAdoptedTableIsCollectedOnceDropped(t *testing.T) {
	m := newMove(t, nil)
	m.createOld("sales.b", "db/orders-2", nil)
	require.Empty(t, m.adoptAndCollect())
	m.DropTable("main", orders)
	m.collectLater()
	for path := range m.old.onDisk() {
		require.Equal(t, "orders-2", filepath.Base(filepath.Dir(filepath.Dir(path))))
	}
	m.old.requireOnDisk(m.old.Load("main", "sales.b").Metadata)
}

func TestAdoptionWaitsForACollectionThatMayNotKnowTheTable(t *testing.T) {
	m := newMove(t, nil)
	listing, err := m.collector.Adopt(m.Ctx, spec.AdoptRequest{})
	m.OK(err)
	m.OK(m.Store().Write(m.Ctx, func(tx *store.Tx) error {
		return tx.PutGCJob(store.GCJob{
			ID: "busy", Running: true, Applies: true, AliveAt: m.Now().Add(day).UnixMicro(), Record: []byte("{}"),
		})
	}))
	_, err = m.collector.Adopt(m.Ctx, spec.AdoptRequest{Confirm: listing.Token})
	require.ErrorIs(t, err, fault.Unavailable)
}

func TestAdoptionTakesAnAdministratorAndNamesThatExist(t *testing.T) {
	m := newMove(t, nil)
	writer := access.With(m.Ctx, access.New("ada", []spec.Grant{
		{Privilege: spec.PrivilegeRead}, {Privilege: spec.PrivilegeWrite},
	}))
	_, err := m.collector.Adopt(writer, spec.AdoptRequest{})
	require.ErrorIs(t, err, fault.Forbidden)
	_, err = m.collector.Adopt(m.Ctx, spec.AdoptRequest{Only: []spec.Identifier{laketest.ID("sales.misspelt")}})
	require.ErrorIs(t, err, fault.NotFound)

	m.createOld("sales.b", "db/b", nil)
	m.bring("sales.b")
	listing, err := m.collector.Adopt(m.Ctx, spec.AdoptRequest{Only: []spec.Identifier{laketest.ID("sales.b")}})
	m.OK(err)
	require.Len(t, listing.Folders, 2)
	for _, folder := range listing.Folders {
		require.Equal(t, laketest.ID("sales.b"), folder.Table)
	}
}

func TestDamagedTableKeepsItsAdoptedFolder(t *testing.T) {
	m := newMove(t, nil)
	require.Empty(t, m.adoptAndCollect())
	data := m.dataFiles("main", 1)[0]
	m.plant(pathOf(m.Metadata("main").Current().ManifestList))
	require.NotEmpty(t, m.collectLater().Spared)
	require.FileExists(t, data)
}

func TestDamagedTableIsNotAdopted(t *testing.T) {
	m := newMove(t, nil)
	m.createOld("sales.b", "db/b", nil)
	m.bring("sales.b")
	m.plant(pathOf(m.Metadata("main").Current().ManifestList))
	refusals := m.adoptAndCollect()
	require.Contains(t, refusals[m.at("db/orders")], "not all files of sales.orders are known")
	require.NotContains(t, refusals, m.at("db/b"))
}
