package branching_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

const tablesPerNamespace = 1000

// BenchmarkScale compares a lake of 1,000 tables with one of 1,000,000. The two
// take turns at every operation, so a busy machine slows both alike.
//
//	go test ./branching -run '^$' -bench Scale -benchtime 500x -count 3
func BenchmarkScale(b *testing.B) {
	lakes := [...]*largeLake{newLargeLake(b, 1_000), newLargeLake(b, 1_000_000)}
	for _, operation := range []struct {
		name    string
		prepare func(*largeLake) (measured func())
	}{{"branch", (*largeLake).nextBranch}, {"commit", (*largeLake).nextCommit}, {"merge", (*largeLake).nextMerge}} {
		b.Run(operation.name, func(b *testing.B) {
			var took [len(lakes)][]time.Duration
			for _, l := range lakes {
				l.T, l.other.T = b, b
			}
			for b.Loop() {
				for _, i := range rand.Perm(len(lakes)) {
					measured := operation.prepare(lakes[i])
					start := time.Now()
					measured()
					took[i] = append(took[i], time.Since(start))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(medianMicros(took[0]), "µs@1k")
			b.ReportMetric(medianMicros(took[1]), "µs@1M")
			b.ReportMetric(medianMicros(took[1])/medianMicros(took[0]), "median-ratio")
			b.ReportMetric(total(took[1])/total(took[0]), "mean-ratio")
		})
	}
}

func medianMicros(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1e6
}

func total(times []time.Duration) (seconds float64) {
	for _, t := range times {
		seconds += t.Seconds()
	}
	return seconds
}

type largeLake struct {
	*lake
	// other is a second server. It does the work that is not measured, which so warms no cache of the first.
	other  *lake
	tables int
	// stored holds the tables whose metadata files exist. The rest get theirs when they are first picked.
	stored map[int]bool
	serial int
}

func newLargeLake(b *testing.B, tables int) *largeLake {
	l := &largeLake{lake: newLake(b), tables: tables, stored: map[int]bool{}}
	builder := &lake{l.Replica()}
	const perCommit = 250_000
	for first := 0; first < tables; first += perCommit {
		l.OK(builder.write("main", func(d *branching.Draft) error {
			for i := first; i < min(first+perCommit, tables); i++ {
				id, e := l.tableAt(i)
				if i%tablesPerNamespace == 0 {
					l.OK(d.Put(l.Ctx, l.namespaceKey(id.Namespace...), &entry.Entry{Kind: spec.KindNamespace}))
				}
				key, err := entry.Relations.Key(id)
				if err != nil {
					return err
				}
				if err := d.Put(l.Ctx, key, e); err != nil {
					return err
				}
			}
			return nil
		}))
	}
	builder.Close()
	l.other = &lake{l.Replica()}
	return l
}

func (l *largeLake) tableAt(i int) (spec.Identifier, *entry.Entry) {
	id := spec.Identifier{
		Namespace: spec.Namespace{fmt.Sprintf("team_%04d", i/tablesPerNamespace)}, Name: fmt.Sprintf("events_%07d", i),
	}
	table := uuid.NewSHA1(uuid.Nil, []byte(id.Name)).String()
	return id, &entry.Entry{
		Kind: spec.KindTable, UUID: table, Epochs: entry.Epochs{}.After(entry.NewDefinition),
		MetadataLocation: fmt.Sprintf("%s/%s/%s/metadata/00000-%[3]s.metadata.json",
			l.Files().Warehouse().Root(), id.Namespace, table),
	}
}

func (l *largeLake) randomTable() string {
	i := rand.IntN(l.tables)
	id, e := l.tableAt(i)
	if !l.stored[i] {
		files, definition := l.Files().Warehouse(), sim.Definition(2, "month")
		definition.Location = fmt.Sprintf("%s/%s/%s-%s", files.Root(), id.Namespace, id.Name, e.UUID)
		table, err := iceberg.NewTable(definition, e.UUID, l.Now())
		l.OK(err)
		l.OK(files.Write(l.Ctx, e.MetadataLocation, table.JSON()))
		l.stored[i] = true
	}
	return id.String()
}

func (l *largeLake) nextName() string {
	l.serial++
	return "job-" + strconv.Itoa(l.serial)
}

func (l *largeLake) nextBranch() func() {
	name := l.nextName()
	return func() { l.NewBranch(name, "main") }
}

func (l *largeLake) nextCommit() func() {
	table, value := l.randomTable(), l.nextName()
	return func() { l.OK(l.TrySetProperty("main", table, "job", value)) }
}

// nextMerge merges a branch that wrote one table, into a main that has written another since.
func (l *largeLake) nextMerge() func() {
	name, table, another := l.nextName(), l.randomTable(), l.randomTable()
	for another == table {
		another = l.randomTable()
	}
	l.other.NewBranch(name, "main")
	l.OK(l.other.TrySetProperty(name, table, "job", name))
	l.OK(l.other.TrySetProperty("main", another, "job", name))
	return func() {
		if outcome := l.MustMerge(name, "main"); len(outcome.Changes) != 1 {
			l.T.Fatalf("the merge made %d changes", len(outcome.Changes))
		}
	}
}
