package retention_test

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/runs"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func (l *lake) expireOn(branch string, request spec.ExpireRequest) spec.Expiry {
	l.t.Helper()
	result, err := l.keeper.ExpireSnapshots(l.ctx, branch, request)
	l.ok(err)
	return result
}

func (l *lake) expireAllButCurrent(branch string) {
	l.t.Helper()
	l.expireOn(branch, spec.ExpireRequest{Table: new(tableID(orders)), OlderThan: duration(0)})
}

func TestExpiryIsHousekeeping(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.branch("dev", "main")
	l.write("dev", sim.SetProperty("owner", "ann"))
	_, err := l.ReportCheck(l.ctx, "dev", spec.CheckRequest{Name: "audit", Status: spec.CheckPassed})
	l.ok(err)
	l.clock.advance(6 * day)
	l.sweepIdle()
	_, err = l.SetRules(l.ctx, "main", spec.Rules{
		MergeOnly: true, RequiredChecks: []string{"audit"},
		Contracts: []spec.Contract{{Table: tableID(orders), AppendOnly: true}},
	})
	l.ok(err)

	for _, name := range []string{"main", "dev"} {
		before, err := l.Branch(l.ctx, name)
		l.ok(err)
		files := l.onDisk()
		result := l.expireOn(name, spec.ExpireRequest{})
		require.Equal(t, spec.Expiry{
			Status: spec.StatusApplied, Hash: l.head(name)[1:],
			Tables: []spec.TableExpiry{{Identifier: tableID(orders), Snapshots: 1}},
		}, result)
		require.Equal(t, "@"+before.Hash, l.head(name+"^1"))
		require.Subset(t, l.onDisk(), files, "expiry deletes no file")
		l.requireRows(name, 1, 2, 3, 4)

		after, err := l.Branch(l.ctx, name)
		l.ok(err)
		before.Hash = result.Hash
		require.Equal(t, before, after, "the last write and the reminder stay")
		require.Equal(t, spec.Expiry{Status: spec.StatusUpToDate, Hash: result.Hash, Tables: []spec.TableExpiry{}},
			l.expireOn(name, spec.ExpireRequest{}))
	}
	l.merge("dev", "main")
	require.Equal(t, "ann", l.table("main").Properties["owner"], "the merge found the required check")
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
		"neither wrote":   {options: strict, want: []int64{1, 2, 3, 4}},
		"only main wrote": {main: ops{overwrite(1, 5), add(1, 6)}, options: strict, want: []int64{3, 4, 5, 6}},
		"only dev wrote":  {dev: ops{overwrite(1, 5), add(1, 6)}, options: strict, want: []int64{3, 4, 5, 6}},
		"both appended": {
			main: ops{add(1, 5), add(1, 6)}, dev: ops{add(1, 7), add(1, 8)}, want: []int64{1, 2, 3, 4, 5, 6, 7, 8},
		},
		"partitions apart": {
			main: ops{overwrite(1, 5), overwrite(1, 6)}, dev: ops{overwrite(2, 7), overwrite(2, 8)}, options: byPartition,
			want: []int64{6, 8},
		},
		"dev appends later": {
			main: ops{add(1, 5), sim.Compact(sim.All), add(1, 6)}, devAfterwards: ops{add(1, 7)},
			want: []int64{1, 2, 3, 4, 5, 6, 7},
		},
		"dev rewrites later": {
			main: ops{overwrite(1, 5), overwrite(1, 6)}, devAfterwards: ops{overwrite(2, 8)}, options: byPartition,
			want: []int64{6, 8},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t)
			l.branch("dev", "main")
			l.write("main", c.main...)
			l.write("dev", c.dev...)
			l.clock.advance(6 * day)
			for _, branch := range []string{"main", "dev"} {
				require.Equal(t, spec.StatusApplied, l.expireOn(branch, spec.ExpireRequest{}).Status)
			}
			l.write("dev", c.devAfterwards...)
			if c.devAfterwards == nil {
				// The lake's commits then no longer tell what the sides did.
				l.collectLater()
			}
			_, err := l.Merge(l.ctx, "main", spec.MergeRequest{Source: "dev", MergeOptions: c.options})
			l.ok(err)
			l.requireRows("main", c.want...)
		})
	}
}

func TestExpiryOnMainSparesWhatABranchOfABranchNeeds(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.branch("dev", "main")
	l.branch("feature", "dev")
	l.write("feature", overwrite(2, 8))
	l.write("main", overwrite(1, 5), overwrite(1, 6))
	l.clock.advance(6 * day)
	require.Equal(t, spec.StatusApplied, l.expireOn("main", spec.ExpireRequest{}).Status)
	l.collectLater()
	_, err := l.Merge(l.ctx, "main", spec.MergeRequest{
		Source: "feature", MergeOptions: spec.MergeOptions{Granularity: "partition"},
	})
	l.ok(err)
	l.requireRows("main", 6, 8)
}

func TestATableLevelRefThatOneSideMovedIsNotExpiredOnTheOther(t *testing.T) {
	t.Parallel()
	for _, mover := range []string{"main", "dev"} {
		l := newLake(t)
		l.write("main", sim.Tag("latest"), sim.SetProperty("history.expire.max-ref-age-ms", "86400000"))
		l.branch("dev", "main")
		l.clock.advance(6 * day)
		l.write("main", add(1, 5))
		l.write("dev", add(1, 6))
		l.write(mover, sim.Tag("latest"))
		moved := l.table(mover).Refs["latest"]
		l.ok(l.keeper.ExpireEverywhere(l.ctx))
		l.merge("dev", "main")
		require.Equal(t, moved, l.table("main").Refs["latest"], mover)
		l.requireRows("main", 1, 2, 3, 4, 5, 6)

		l.clock.advance(2 * day)
		l.ok(l.keeper.ExpireEverywhere(l.ctx))
		require.NotContains(t, l.table("main").Refs, "latest", "once dev is merged, nothing spares it")
	}
}

func TestExpiryStandsInTheWayOfNoDropAndNoEngine(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.createTable("main", "sales.old")
	l.writeTo("main", "sales.old", add(1, 1), add(1, 2))
	l.branch("dev", "main")
	l.drop("dev", "sales.old")
	l.clock.advance(6 * day)
	planned, err := l.engine.Plan(l.table("main"), add(1, 5))
	l.ok(err)

	require.Len(t, l.expireOn("main", spec.ExpireRequest{}).Tables, 2)
	l.ok(l.send(l.name("main", tableID(orders)), planned))
	l.merge("dev", "main")
	l.requireRows("main", 1, 2, 3, 4, 5)
	require.ErrorIs(t, l.catalog.Exists(l.ctx, spec.KindTable, l.name("main", tableID("sales.old"))), fault.NoSuchTable)
}

func TestScheduledExpiryLeavesAloneWhatItCannotFree(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	run, err := runs.New(l.Lake.Lake).Open(l.ctx, spec.OpenRunRequest{LeaseSeconds: new(int64(30 * 86400))})
	l.ok(err)
	l.tag("v1", "main")
	for _, name := range []string{"idle", "busy", "archived"} {
		l.branch(name, "main")
	}
	for _, name := range []string{"busy", "archived", run.Ref.Branch} {
		l.createTable(name, "sales.own")
		l.writeTo(name, "sales.own", add(1, 1), add(1, 2))
	}
	l.ok(l.putInState("archived", spec.StateArchived))
	l.write("main", add(1, 5), add(1, 6))
	heads := func() []string {
		return []string{
			l.head("idle"), l.head("archived"), l.head(run.Ref.Branch), l.head("v1"), l.load("busy", orders).Location,
		}
	}
	before := heads()

	l.clock.advance(6 * day)
	l.ok(l.keeper.ExpireEverywhere(l.ctx))
	require.Equal(t, before, heads())
	require.Len(t, l.table("main").Snapshots, 1, "no branch wrote to orders, so none holds main back")
	require.Len(t, l.load("busy", "sales.own").Metadata.Snapshots, 1)
}

func TestAnExpiryRequestIsCheckedAndHappensOnce(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.createTable("main", "sales.returns")
	l.writeTo("main", "sales.returns", add(1, 1), add(1, 2))
	l.tag("v1", "main")
	l.branch("archived", "main")
	l.ok(l.putInState("archived", spec.StateArchived))
	l.clock.advance(6 * day)
	head, files := l.head("main"), l.onDisk()

	for _, c := range []struct {
		at      string
		request spec.ExpireRequest
		want    fault.Kind
	}{
		{at: "nowhere", want: fault.NoSuchRef}, {at: "v1", want: fault.Forbidden}, {at: "main^1", want: fault.Forbidden},
		{at: "archived", want: fault.Forbidden},
		{"main", spec.ExpireRequest{Table: new(tableID("sales.none"))}, fault.NoSuchTable},
		{"main", spec.ExpireRequest{Table: &spec.Identifier{}}, fault.BadRequest},
		{"main", spec.ExpireRequest{CommitOptions: spec.CommitOptions{ExpectedHash: l.head("main^1")[1:]}}, fault.HeadMoved},
	} {
		_, err := l.keeper.ExpireSnapshots(l.ctx, c.at, c.request)
		require.ErrorIs(t, err, c.want, c.at)
	}
	require.Equal(t, spec.StatusUpToDate, l.expireOn("main", spec.ExpireRequest{OlderThan: duration(7 * day)}).Status)
	dry := l.expireOn("main", spec.ExpireRequest{CommitOptions: spec.CommitOptions{DryRun: true}})
	require.Len(t, dry.Tables, 2)
	require.Equal(t, head, l.head("main"))
	require.Equal(t, files, l.onDisk())

	l.ctx = branching.WithCaller(l.ctx, branching.Caller{IdempotencyKey: "k", RequestHash: []byte("k")})
	request := spec.ExpireRequest{Table: new(tableID(orders)), CommitOptions: spec.CommitOptions{ExpectedHash: head[1:]}}
	first := l.expireOn("main", request)
	require.Equal(t, dry.Tables[:1], first.Tables)
	require.Equal(t, first, l.expireOn("main", request))
	require.Len(t, l.load("main", "sales.returns").Metadata.Snapshots, 2)
}

func TestAnUnreadableTableDoesNotStopTheExpiryOfOthers(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.createTable("main", "sales.broken")
	l.ok(os.Remove(pathOf(l.load("main", "sales.broken").Location)))
	l.restart()
	result := l.expireOn("main", spec.ExpireRequest{OlderThan: duration(0)})
	require.Len(t, result.Tables, 2)
	require.NotEmpty(t, result.Tables[0].Error)
	require.Equal(t, spec.TableExpiry{Identifier: tableID(orders), Snapshots: 1}, result.Tables[1])
}

func TestAfterAThousandSnapshotsExpiryShrinksTheMetadata(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	// To save time, the snapshots share a manifest list, and come a hundred to a commit once the metadata log is full.
	base := l.table("main").Current()
	var updates []map[string]any
	for id, parent := int64(1), base.ID; id <= 1000; id, parent = id+1, id {
		updates = append(updates,
			map[string]any{"action": "add-snapshot", "snapshot": map[string]any{
				"snapshot-id": id, "parent-snapshot-id": parent, "sequence-number": base.SequenceNumber + id,
				"timestamp-ms":  l.clock.now().UnixMilli(),
				"manifest-list": base.ManifestList, "summary": map[string]string{
					"operation": "append", "total-records": "4", "total-files-size": "60",
				},
			}},
			map[string]any{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id})
		if id <= 100 || id%100 == 0 {
			l.write("main", sim.Updates(updates...))
			updates = nil
		}
	}
	measure := func() (bytes int, lengths []int) {
		data, err := os.ReadFile(pathOf(l.load("main", orders).Location))
		l.ok(err)
		var document struct {
			Snapshots   []json.RawMessage `json:"snapshots"`
			SnapshotLog []json.RawMessage `json:"snapshot-log"`
			MetadataLog []json.RawMessage `json:"metadata-log"`
		}
		l.ok(json.Unmarshal(data, &document))
		return len(data), []int{len(document.Snapshots), len(document.SnapshotLog), len(document.MetadataLog)}
	}
	before, lengths := measure()
	require.Equal(t, []int{1002, 111, 100}, lengths)

	l.clock.advance(6 * day)
	l.ok(l.keeper.ExpireEverywhere(l.ctx))
	after, lengths := measure()
	require.Equal(t, []int{1, 1, 100}, lengths)
	require.Less(t, after, before/10)
	l.requireRows("main", 1, 2, 3, 4)
}
