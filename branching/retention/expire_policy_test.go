package retention_test

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	"github.com/icefork/icefork/iceberg"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

func TestExpiryGoesByPropertiesAndRefSettings(t *testing.T) {
	t.Parallel()
	type (
		ops     = []sim.Operation
		members = map[string]any
	)
	// The table has six snapshots, whose sequence numbers are 1 to 6, and which are 6.5 to 1.5 days old.
	l := emptyLake(t)
	l.CreateTable("main", orders, 2, "month")
	for n := int64(1); n <= 6; n++ {
		l.Write("main", laketest.AddIn(1, n))
		l.Clock.Advance(day)
	}
	l.Clock.Advance(day / 2)
	snapshots := l.Metadata("main").Snapshots
	days := func(n int) int64 { return (time.Duration(n) * day).Milliseconds() }
	property := func(key string, n int64) sim.Operation {
		return sim.SetProperty("history.expire."+key, strconv.FormatInt(n, 10))
	}
	setRef := func(name, kind string, n int, settings members) sim.Operation {
		update := members{"action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": snapshots[n-1].ID}
		maps.Copy(update, settings)
		return sim.Updates(update)
	}
	sequenceNumbers := func(table *iceberg.Table) (left []int64) {
		for _, s := range table.Snapshots {
			left = append(left, s.SequenceNumber)
		}
		return left
	}
	const age, count, refAge = "max-snapshot-age-ms", "min-snapshots-to-keep", "max-ref-age-ms"
	for name, c := range map[string]struct {
		setUp     ops
		olderThan *spec.Duration
		left      []int64
		lostRefs  []string
	}{
		"five-days-by-default": {left: []int64{3, 4, 5, 6}},
		"age":                  {setUp: ops{property(age, days(3))}, left: []int64{5, 6}},
		"current-stays":        {setUp: ops{property(age, 0), property(count, 0), property(refAge, 1)}, left: []int64{6}},
		"count":                {setUp: ops{property(age, 0), property(count, 3)}, left: []int64{4, 5, 6}},
		"malformed-age":        {setUp: ops{sim.SetProperty("history.expire."+age, "7d")}, left: []int64{1, 2, 3, 4, 5, 6}},
		"negative-count":       {setUp: ops{property(count, -1)}, left: []int64{1, 2, 3, 4, 5, 6}},
		"age-of-the-ref": {
			setUp: ops{property(age, 0), setRef("main", "branch", 6, members{age: days(4)})}, left: []int64{4, 5, 6},
		},
		"count-of-the-ref": {
			setUp: ops{property(age, 0), property(count, 5), setRef("main", "branch", 6, members{count: 2})},
			left:  []int64{5, 6},
		},
		"tag": {setUp: ops{property(age, 0), setRef("v", "tag", 2, nil)}, left: []int64{2, 6}},
		"branch": {
			setUp: ops{property(age, 0), setRef("b", "branch", 3, members{count: 2})}, left: []int64{2, 3, 6},
		},
		"old-ref": {
			setUp: ops{setRef("v", "tag", 1, members{refAge: days(6)}), setRef("w", "tag", 2, members{refAge: days(6)})},
			left:  []int64{2, 3, 4, 5, 6}, lostRefs: []string{"v"},
		},
		"old-ref-by-property": {
			setUp: ops{property(refAge, days(2)), setRef("b", "branch", 1, nil), setRef("v", "tag", 2,
				members{refAge: days(9)})}, left: []int64{2, 3, 4, 5, 6}, lostRefs: []string{"b"},
		},
		"rolled-back": {
			setUp: ops{property(age, days(3)), sim.SetCurrent(snapshots[1].ID)}, left: []int64{2, 5, 6},
		},
		"older-than-comes-first": {
			setUp: ops{property(count, 6), setRef("v", "tag", 1, nil)}, olderThan: duration(3 * day), left: []int64{1, 5, 6},
		},
	} {
		// The branch's snapshots all lie before its fork, so no merge needs them.
		l.NewBranch(name, "main")
		l.Write(name, c.setUp...)
		refs := l.Metadata(name).Refs
		result := l.expireOn(name, spec.ExpireRequest{OlderThan: c.olderThan})
		table := l.Metadata(name)
		require.Equal(t, c.left, sequenceNumbers(table), name)
		require.Equal(t, c.lostRefs, slices.Sorted(func(yield func(string) bool) {
			for ref := range refs {
				if _, stays := table.Refs[ref]; !stays && !yield(ref) {
					return
				}
			}
		}), name)
		if len(c.left) < 6 {
			require.Equal(t, []spec.TableExpiry{
				{Identifier: laketest.ID(orders), Snapshots: 6 - len(c.left), Refs: len(c.lostRefs)},
			}, result.Tables, name)
		}
	}
}
