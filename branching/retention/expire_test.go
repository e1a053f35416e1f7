package retention_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/branching/runs"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (l *lake) expireOn(branch string, request spec.ExpireRequest) spec.Expiry {
	l.T.Helper()
	result, err := l.expirer.ExpireSnapshots(l.Ctx, branch, request)
	l.OK(err)
	return result
}

func (l *lake) expireAllButCurrent(branch string) {
	l.T.Helper()
	l.expireOn(branch, spec.ExpireRequest{Table: new(laketest.ID(orders)), OlderThan: duration(0)})
}

func TestExpiryIsHousekeeping(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.NewBranch("dev", "main")
	l.Write("dev", sim.SetProperty("owner", "ann"))
	_, err := l.ReportCheck(l.Ctx, "dev", spec.CheckRequest{Name: "audit", Status: spec.CheckPassed})
	l.OK(err)
	l.Clock.Advance(6 * day)
	l.sweepIdle()
	_, err = l.SetRules(l.Ctx, "main", spec.Rules{
		MergeOnly: true, RequiredChecks: []string{"audit"},
		Contracts: []spec.Contract{{Table: laketest.ID(orders), AppendOnly: true}},
	})
	l.OK(err)

	for _, name := range []string{"main", "dev"} {
		before, err := l.Branch(l.Ctx, name)
		l.OK(err)
		files := l.onDisk()
		result := l.expireOn(name, spec.ExpireRequest{})
		require.Equal(t, spec.Expiry{
			Status: spec.StatusApplied, Hash: l.HeadRef(name)[1:],
			Tables: []spec.TableExpiry{{Identifier: laketest.ID(orders), Snapshots: 1}},
		}, result)
		require.Equal(t, "@"+before.Hash, l.HeadRef(name+"^1"))
		require.Subset(t, l.onDisk(), files, "expiry deletes no file")
		l.requireRowsOnDisk(name, 1, 2, 3, 4)

		after, err := l.Branch(l.Ctx, name)
		l.OK(err)
		before.Hash = result.Hash
		require.Equal(t, before, after, "the last write and the reminder stay")
		require.Equal(t, spec.Expiry{Status: spec.StatusUpToDate, Hash: result.Hash, Tables: []spec.TableExpiry{}},
			l.expireOn(name, spec.ExpireRequest{}))
	}
	l.MustMerge("dev", "main")
	require.Equal(t, "ann", l.Metadata("main").Properties["owner"], "the merge found the required check")
}

func TestExpiryCausesNoConflict(t *testing.T) {
	t.Parallel()
	type ops = []sim.Operation
	strict := spec.MergeOptions{OnConflict: "fail"}
	byPartition := spec.MergeOptions{Granularity: "partition", OnConflict: "fail"}
	for name, c := range map[string]struct {
		main, dev, devAfterwards ops
		options                  spec.MergeOptions
		want                     []int64
	}{
		"neither wrote": {options: strict, want: []int64{1, 2, 3, 4}},
		"only main wrote": {
			main: ops{laketest.Overwrite(1, 5), laketest.AddIn(1, 6)}, options: strict, want: []int64{3, 4, 5, 6},
		},
		"only dev wrote": {
			dev: ops{laketest.Overwrite(1, 5), laketest.AddIn(1, 6)}, options: strict, want: []int64{3, 4, 5, 6},
		},
		"both appended": {
			main: ops{laketest.AddIn(1, 5), laketest.AddIn(1, 6)}, dev: ops{laketest.AddIn(1, 7), laketest.AddIn(1, 8)},
			want: []int64{1, 2, 3, 4, 5, 6, 7, 8},
		},
		"partitions apart": {
			main: ops{laketest.Overwrite(1, 5), laketest.Overwrite(1, 6)},
			dev:  ops{laketest.Overwrite(2, 7), laketest.Overwrite(2, 8)}, options: byPartition,
			want: []int64{6, 8},
		},
		"dev appends later": {
			main:          ops{laketest.AddIn(1, 5), sim.Compact(sim.All), laketest.AddIn(1, 6)},
			devAfterwards: ops{laketest.AddIn(1, 7)},
			want:          []int64{1, 2, 3, 4, 5, 6, 7},
		},
		"dev rewrites later": {
			main: ops{laketest.Overwrite(1, 5), laketest.Overwrite(1, 6)}, devAfterwards: ops{laketest.Overwrite(2, 8)},
			options: byPartition,
			want:    []int64{6, 8},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.NewBranch("dev", "main")
			l.Write("main", c.main...)
			l.Write("dev", c.dev...)
			l.Clock.Advance(6 * day)
			for _, branch := range []string{"main", "dev"} {
				require.Equal(t, spec.StatusApplied, l.expireOn(branch, spec.ExpireRequest{}).Status)
			}
			l.Write("dev", c.devAfterwards...)
			if c.devAfterwards == nil {
				// The lake's commits then no longer tell what the sides did.
				l.collectLater()
			}
			_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{Source: "dev", MergeOptions: c.options})
			l.OK(err)
			l.requireRowsOnDisk("main", c.want...)
		})
	}
}

func TestExpiryOnMainSparesWhatABranchOfABranchNeeds(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.NewBranch("dev", "main")
	l.NewBranch("feature", "dev")
	l.Write("feature", laketest.Overwrite(2, 8))
	l.Write("main", laketest.Overwrite(1, 5), laketest.Overwrite(1, 6))
	l.Clock.Advance(6 * day)
	require.Equal(t, spec.StatusApplied, l.expireOn("main", spec.ExpireRequest{}).Status)
	l.collectLater()
	_, err := l.Merge(l.Ctx, "main", spec.MergeRequest{
		Source: "feature", MergeOptions: spec.MergeOptions{Granularity: "partition"},
	})
	l.OK(err)
	l.requireRowsOnDisk("main", 6, 8)
}

func TestATableLevelRefThatOneSideMovedIsNotExpiredOnTheOther(t *testing.T) {
	t.Parallel()
	for _, mover := range []string{"main", "dev"} {
		l := newLake(t)
		l.Write("main", sim.Tag("latest"), sim.SetProperty("history.expire.max-ref-age-ms", "86400000"))
		l.NewBranch("dev", "main")
		l.Clock.Advance(6 * day)
		l.Write("main", laketest.AddIn(1, 5))
		l.Write("dev", laketest.AddIn(1, 6))
		l.Write(mover, sim.Tag("latest"))
		moved := l.Metadata(mover).Refs["latest"]
		l.OK(l.expirer.ExpireEverywhere(l.Ctx))
		l.MustMerge("dev", "main")
		require.Equal(t, moved, l.Metadata("main").Refs["latest"], mover)
		l.requireRowsOnDisk("main", 1, 2, 3, 4, 5, 6)

		l.Clock.Advance(2 * day)
		l.OK(l.expirer.ExpireEverywhere(l.Ctx))
		require.NotContains(t, l.Metadata("main").Refs, "latest", "once dev is merged, nothing spares it")
	}
}

func TestExpiryStandsInTheWayOfNoDropAndNoEngine(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.CreateTable("main", "sales.old", 2, "month")
	l.WriteTo("main", "sales.old", laketest.AddIn(1, 1), laketest.AddIn(1, 2))
	l.NewBranch("dev", "main")
	l.DropTable("dev", "sales.old")
	l.Clock.Advance(6 * day)
	planned, err := l.Engine.Plan(l.Metadata("main"), laketest.AddIn(1, 5))
	l.OK(err)

	require.Len(t, l.expireOn("main", spec.ExpireRequest{}).Tables, 2)
	l.OK(l.TrySend(l.Name("main", laketest.ID(orders)), planned))
	l.MustMerge("dev", "main")
	l.requireRowsOnDisk("main", 1, 2, 3, 4, 5)
	require.ErrorIs(t, l.Catalog.Exists(l.Ctx, spec.KindTable, l.Name("main", laketest.ID("sales.old"))),
		fault.NoSuchTable)
}

func TestScheduledExpiryLeavesAloneWhatItCannotFree(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	run, err := runs.New(l.Lake.Lake).Open(l.Ctx, spec.OpenRunRequest{LeaseSeconds: new(int64(30 * 86400))})
	l.OK(err)
	l.NewTag("v1", "main")
	for _, name := range []string{"idle", "busy", "archived"} {
		l.NewBranch(name, "main")
	}
	for _, name := range []string{"busy", "archived", run.Ref.Branch} {
		l.CreateTable(name, "sales.own", 2, "month")
		l.WriteTo(name, "sales.own", laketest.AddIn(1, 1), laketest.AddIn(1, 2))
	}
	l.OK(l.putInState("archived", spec.StateArchived))
	l.Write("main", laketest.AddIn(1, 5), laketest.AddIn(1, 6))
	heads := func() []string {
		return []string{
			l.HeadRef("idle"), l.HeadRef("archived"), l.HeadRef(run.Ref.Branch), l.HeadRef("v1"),
			l.Load("busy", orders).Location,
		}
	}
	before := heads()

	l.Clock.Advance(6 * day)
	l.OK(l.expirer.ExpireEverywhere(l.Ctx))
	require.Equal(t, before, heads())
	require.Len(t, l.Metadata("main").Snapshots, 1, "no branch wrote to orders, so none holds main back")
	require.Len(t, l.Load("busy", "sales.own").Metadata.Snapshots, 1)
}

func TestAnExpiryRequestIsCheckedAndHappensOnce(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.CreateTable("main", "sales.returns", 2, "month")
	l.WriteTo("main", "sales.returns", laketest.AddIn(1, 1), laketest.AddIn(1, 2))
	l.NewTag("v1", "main")
	l.NewBranch("archived", "main")
	l.OK(l.putInState("archived", spec.StateArchived))
	l.Clock.Advance(6 * day)
	head, files := l.HeadRef("main"), l.onDisk()

	for _, c := range []struct {
		at      string
		request spec.ExpireRequest
		want    fault.Kind
	}{
		{at: "nowhere", want: fault.NoSuchRef}, {at: "v1", want: fault.Forbidden}, {at: "main^1", want: fault.Forbidden},
		{at: "archived", want: fault.Forbidden},
		{"main", spec.ExpireRequest{Table: new(laketest.ID("sales.none"))}, fault.NoSuchTable},
		{"main", spec.ExpireRequest{Table: &spec.Identifier{}}, fault.BadRequest},
		{
			"main", spec.ExpireRequest{CommitOptions: spec.CommitOptions{ExpectedHash: l.HeadRef("main^1")[1:]}},
			fault.HeadMoved,
		},
	} {
		_, err := l.expirer.ExpireSnapshots(l.Ctx, c.at, c.request)
		require.ErrorIs(t, err, c.want, c.at)
	}
	require.Equal(t, spec.StatusUpToDate, l.expireOn("main", spec.ExpireRequest{OlderThan: duration(7 * day)}).Status)
	dry := l.expireOn("main", spec.ExpireRequest{CommitOptions: spec.CommitOptions{DryRun: true}})
	require.Len(t, dry.Tables, 2)
	require.Equal(t, head, l.HeadRef("main"))
	require.Equal(t, files, l.onDisk())

	l.Ctx = branching.WithCaller(l.Ctx, branching.Caller{IdempotencyKey: "k", RequestHash: []byte("k")})
	request := spec.ExpireRequest{
		Table: new(laketest.ID(orders)), CommitOptions: spec.CommitOptions{ExpectedHash: head[1:]},
	}
	first := l.expireOn("main", request)
	require.Equal(t, dry.Tables[:1], first.Tables)
	require.Equal(t, first, l.expireOn("main", request))
	require.Len(t, l.Load("main", "sales.returns").Metadata.Snapshots, 2)
}

func TestAnUnreadableTableDoesNotStopTheExpiryOfOthers(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.CreateTable("main", "sales.broken", 2, "month")
	l.OK(os.Remove(pathOf(l.Load("main", "sales.broken").Location)))
	l.restart()
	result := l.expireOn("main", spec.ExpireRequest{OlderThan: duration(0)})
	require.Len(t, result.Tables, 2)
	require.NotEmpty(t, result.Tables[0].Error)
	require.Equal(t, spec.TableExpiry{Identifier: laketest.ID(orders), Snapshots: 1}, result.Tables[1])
}

func TestAfterAThousandSnapshotsExpiryShrinksTheMetadata(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	// To save time, the snapshots share a manifest list, and come a hundred to a commit once the metadata log is full.
	base := l.Metadata("main").Current()
	var updates []map[string]any
	for id, parent := int64(1), base.ID; id <= 1000; id, parent = id+1, id {
		updates = append(updates,
			map[string]any{"action": "add-snapshot", "snapshot": map[string]any{
				"snapshot-id": id, "parent-snapshot-id": parent, "sequence-number": base.SequenceNumber + id,
				"timestamp-ms":  l.Clock.Now().UnixMilli(),
				"manifest-list": base.ManifestList, "summary": map[string]string{
					"operation": "append", "total-records": "4", "total-files-size": "60",
				},
			}},
			map[string]any{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id})
		if id <= 100 || id%100 == 0 {
			l.Write("main", sim.Updates(updates...))
			updates = nil
		}
	}
	measure := func() (bytes int, lengths []int) {
		data, err := os.ReadFile(pathOf(l.Load("main", orders).Location))
		l.OK(err)
		var document struct {
			Snapshots   []json.RawMessage `json:"snapshots"`
			SnapshotLog []json.RawMessage `json:"snapshot-log"`
			MetadataLog []json.RawMessage `json:"metadata-log"`
		}
		l.OK(json.Unmarshal(data, &document))
		return len(data), []int{len(document.Snapshots), len(document.SnapshotLog), len(document.MetadataLog)}
	}
	before, lengths := measure()
	require.Equal(t, []int{1002, 111, 100}, lengths)

	l.Clock.Advance(6 * day)
	l.OK(l.expirer.ExpireEverywhere(l.Ctx))
	after, lengths := measure()
	require.Equal(t, []int{1, 1, 100}, lengths)
	require.Less(t, after, before/10)
	l.requireRowsOnDisk("main", 1, 2, 3, 4)
}
