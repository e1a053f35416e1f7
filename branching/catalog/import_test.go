package catalog_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/upkeep"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// move is a lake that has imported sales.orders from an old one.
type move struct {
	*laketest.Lake
	old *laketest.Lake
}

func newMove(t *testing.T) move {
	old := laketest.WithOrders(t)
	lake := laketest.Open(t, t.TempDir(), time.Now, old.Folder)
	lake.Engine = old.Engine
	m := move{lake, old}
	m.requireStatus(spec.ImportAdded, "main", spec.ImportRequest{Identifier: laketest.NamespaceID("sales")})
	m.requireStatus(spec.ImportAdded, "main", m.orders())
	return m
}

// orders asks for the table as the old lake has it now.
func (m move) orders() spec.ImportRequest {
	return spec.ImportRequest{
		Identifier: laketest.OrdersID, MetadataLocation: m.old.Load("main", laketest.Orders).Location,
	}
}

func (m move) writeAtSource(ids ...int64) {
	m.old.Clock.Advance(time.Second)
	m.old.Write("main", laketest.Add(ids...))
}

func (m move) requireStatus(status, branch string, request spec.ImportRequest) {
	m.T.Helper()
	result, err := m.Catalog.Import(m.Ctx, branch, request)
	m.OK(err)
	require.Equal(m.T, status, result.Status)
}

func (m move) requireConflict(text string, request spec.ImportRequest) {
	m.T.Helper()
	m.Refused(laketest.ErrorOf(m.Catalog.Import(m.Ctx, "main", request)), fault.AlreadyExists, text)
}

func TestAnImportedTableHasNoFileUnderItsLocation(t *testing.T) {
	m := newMove(t)
	m.old.Catalog = catalog.New(m.old.Lake, catalog.Options{FilesInTableLocation: true})
	m.old.CreateTable("main", "sales.plain", 2)
	m.old.WriteTo("main", "sales.plain", laketest.Add(1))
	source := m.old.Load("main", "sales.plain")
	m.requireStatus(spec.ImportAdded, "main",
		spec.ImportRequest{Identifier: laketest.ID("sales.plain"), MetadataLocation: source.Location})
	m.WriteTo("main", "sales.plain", laketest.Add(2))

	table := m.Load("main", "sales.plain").Metadata
	m.OK(m.Files().Warehouse().Walk(m.Ctx, table.Location, func(o warehouse.Object) error {
		return errors.New("orphan removal would reach " + o.Location)
	}))
	require.Equal(t, source.Metadata.Location, table.Properties["icefork.former-location"])
}

func TestExpiryIsNoWriteThatAnImportWouldDiscard(t *testing.T) {
	m := newMove(t)
	m.writeAtSource(3)
	m.requireStatus(spec.ImportUpdated, "main", m.orders())
	expiry, err := upkeep.NewExpirer(m.Lake.Lake).
		ExpireSnapshots(laketest.Context(t), "main", spec.ExpireRequest{OlderThan: new(spec.Duration(0))})
	m.OK(err)
	require.Equal(t, spec.StatusApplied, expiry.Status)

	m.requireStatus(spec.ImportUnchanged, "main", m.orders())
	m.writeAtSource(4)
	m.requireStatus(spec.ImportUpdated, "main", m.orders())
	require.Equal(t, []int64{1, 2, 3, 4}, m.IDs("main"))
}

func TestAnImportOnAnotherBranchSaysNothingAboutThisOne(t *testing.T) {
	m := newMove(t)
	m.NewBranch("trial", "main")
	m.writeAtSource(3)
	m.requireStatus(spec.ImportUpdated, "trial", m.orders())
	m.Write("main", laketest.Add(4))
	m.requireConflict("both at the source and here", m.orders())
}

func TestAnOlderFileDoesNotPassForAnUpdate(t *testing.T) {
	m := newMove(t)
	older := m.orders()
	m.writeAtSource(3)
	m.requireStatus(spec.ImportUpdated, "main", m.orders())
	m.requireConflict("older than", older)

	older.Take = spec.TakeSource
	m.requireStatus(spec.ImportReplaced, "main", older)
	require.Equal(t, []int64{1, 2}, m.IDs("main"))
}

func TestARenamedTableIsNotImportedTwice(t *testing.T) {
	m := newMove(t)
	m.OK(m.Catalog.Rename(laketest.Context(t), spec.KindTable, m.Name("main", laketest.OrdersID),
		laketest.ID("sales.sold")))
	request := m.orders()
	request.Take = spec.TakeSource
	m.requireConflict("already here as sales.sold", request)
}

func TestANamespaceLosesOnlyALocationThatIsNotAllowed(t *testing.T) {
	m := newMove(t)
	hr := spec.Identifier{Namespace: spec.Namespace{"hr"}}
	result, err := m.Catalog.Import(laketest.Context(t), "main", spec.ImportRequest{
		Identifier: hr, NamespaceProperties: map[string]string{"location": "hdfs://old/hr.db", "owner": "ada"},
	})
	m.OK(err)
	require.Contains(t, result.Warning, "--allow-location")
	properties, err := m.Catalog.NamespaceProperties(laketest.Context(t), m.Name("main", hr))
	m.OK(err)
	require.Equal(t, map[string]string{"location": m.Files().Warehouse().Root() + "/hr", "owner": "ada"}, properties)
}

func TestOnlyAnAdministratorImports(t *testing.T) {
	m := newMove(t)
	writer := access.With(t.Context(), access.New("ada", []spec.Grant{
		{Privilege: spec.PrivilegeRead}, {Privilege: spec.PrivilegeWrite},
	}))
	request := m.orders()
	request.DryRun = true
	m.Refused(laketest.ErrorOf(m.Catalog.Import(writer, "main", request)), fault.Forbidden, "admin")
}
