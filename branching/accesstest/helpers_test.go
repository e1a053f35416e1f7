package accesstest

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/catalog"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/retention/gc"
	"github.com/icefork/icefork/branching/retention/usage"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/branching/upkeep"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// marker is in every name, value and path that is hidden from a reader of sales.
const marker = "zebra"

var (
	orders = laketest.OrdersID
	secret = laketest.ID(marker + "." + marker + "_pay")
)

func grant(privilege spec.Privilege, namespace, pattern string) spec.Grant {
	g := spec.Grant{Privilege: privilege, Pattern: pattern}
	if namespace != "" {
		g.Namespace = strings.Split(namespace, ".")
	}
	return g
}

var (
	readSales  = grant(spec.PrivilegeRead, "sales", "")
	readAll    = grant(spec.PrivilegeRead, "", "")
	writeOwn   = grant(spec.PrivilegeWrite, "sales", "{user}.*")
	writeSales = grant(spec.PrivilegeWrite, "sales", "")
	mergeMain  = grant(spec.PrivilegeMerge, "", "main")
)

// lake has sales.orders and the secret table on main. What it does without a context, it does with every right.
type lake struct {
	*laketest.Lake
	runs      *runs.Runs
	collector *gc.Collector
	reporter  *usage.Reporter
	expirer   *upkeep.Expirer
	root      context.Context
}

func newLake(t *testing.T) *lake {
	t.Parallel()
	l := &lake{Lake: laketest.WithOrders(t)}
	l.reporter, l.expirer = usage.New(l.Lake.Lake), upkeep.NewExpirer(l.Lake.Lake)
	l.runs, l.collector, l.root = runs.New(l.Lake.Lake), gc.New(l.Lake.Lake), l.as("root",
		grant(spec.PrivilegeAdmin, "", ""))
	t.Cleanup(l.collector.Close)
	l.OK(l.Catalog.CreateNamespace(l.root, l.Name("main", laketest.NamespaceID(marker)),
		map[string]string{marker: marker}))
	l.must(l.Catalog.CreateTable(l.root, l.Name("main", secret), sim.Definition(2, "month")))
	l.OK(l.commit(l.root, "main", secret, laketest.Add(7), sim.SetProperty(marker, marker),
		sim.AddColumn(marker, "int", false)))
	return l
}

func (l *lake) as(principal string, grants ...spec.Grant) context.Context {
	return access.With(l.Ctx, access.New(principal, grants))
}

// ann reads sales, writes it on her own branches, and has made ann.dev.
func (l *lake) ann(more ...spec.Grant) context.Context {
	ctx := l.as("ann", append(more, readSales, writeOwn)...)
	l.OK(l.branch(ctx, "ann.dev", "main"))
	return ctx
}

func (l *lake) must(_ any, err error) {
	l.T.Helper()
	l.OK(err)
}

func (l *lake) forbidden(err error) {
	l.T.Helper()
	require.ErrorIs(l.T, err, fault.Forbidden)
}

func (l *lake) branch(ctx context.Context, name, from string) error {
	return laketest.ErrorOf(l.CreateBranch(ctx, spec.CreateBranchRequest{Name: name, From: from}))
}

func (l *lake) merge(ctx context.Context, source, target string) error {
	return laketest.ErrorOf(l.Merge(ctx, target, spec.MergeRequest{Source: source}))
}

func (l *lake) rename(ctx context.Context, branch string, from, to spec.Identifier) error {
	return l.Catalog.Rename(ctx, spec.KindTable, l.Name(branch, from), to)
}

// commit plans each operation with every right, and commits it with those of ctx.
func (l *lake) commit(ctx context.Context, branch string, table spec.Identifier, ops ...sim.Operation) error {
	for _, op := range ops {
		planned, err := l.Engine.Plan(l.Load(branch, table.String()).Metadata, op)
		l.OK(err)
		change := catalog.TableChange{Table: table, Requirements: planned.Requirements, Updates: planned.Updates}
		if _, err := l.Catalog.CommitTable(ctx, l.Name(branch, table).Ref, change); err != nil {
			return err
		}
	}
	return nil
}

func decode[T any](l *lake, format string, args ...any) (value T) {
	l.T.Helper()
	l.OK(json.Unmarshal(fmt.Appendf(nil, format, args...), &value))
	return value
}

const schemaJSON = `{"type": "struct", "schema-id": 0,
	"fields": [{"id": 1, "name": "id", "type": "long", "required": true}]}`

func (l *lake) view(location string) iceberg.ViewDefinition {
	return decode[iceberg.ViewDefinition](l,
		`{"location": %q, "schema": %s, "view-version": {"version-id": 1, "timestamp-ms": 1, "schema-id": 0,
		"summary": {}, "default-namespace": [],
		"representations": [{"type": "sql", "sql": "select 1", "dialect": "spark"}]}}`,
		location, schemaJSON)
}

func (l *lake) function(uuid string) catalog.Function {
	function, err := iceberg.ParseFunction(fmt.Appendf(nil,
		`{"function-uuid": %q, "format-version": 1, "definition-log": [], "definitions": []}`, uuid))
	l.OK(err)
	return catalog.Function{Metadata: function}
}
