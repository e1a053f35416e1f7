package retention_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/laketest"
	sim "github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
	"github.com/icefork/icefork/spec/proptest"
)

// turmoil is users who do anything to a lake, beside collections that keep next to no history.
type turmoil struct {
	*lake
	lastID atomic.Int64

	mu sync.Mutex
	// commits and versions are what users have seen, and may go back to.
	commits, versions []string
	// An engine's files are dated in the future until their commit is over and no collection
	// runs. That stands for a minimum age which outlasts any write, however slow the machine is.
	written, settled []string
}

func TestGCBesideAnythingLosesNothing(t *testing.T) {
	const users, steps = 3, 40
	for seed := range proptest.Seeds(t, 0, 2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			m := newTurmoil(t)
			var working atomic.Int32
			var group sync.WaitGroup
			defer group.Wait()
			working.Store(users)
			for user := range uint64(users) {
				group.Go(func() {
					defer working.Add(-1)
					random := rand.New(rand.NewPCG(seed, user))
					for range steps {
						if err := m.step(random); !isRefusal(err) {
							assert.NoError(t, err)
						}
					}
				})
			}
			random, freed := rand.New(rand.NewPCG(seed, users)), int64(0)
			for last := false; !last; {
				last = working.Load() == 0
				freed += m.collect(time.Duration(random.IntN(3)) * 50 * time.Millisecond)
				m.requireVerified()
			}
			m.Clock.Advance(time.Minute)
			require.Positive(t, freed+m.collect(0))
			m.restart()
			m.requireVerified()
			m.requireEverySnapshotScans()
		})
	}
}

func newTurmoil(t *testing.T) *turmoil {
	m := &turmoil{lake: newLake(t)}
	m.lastID.Store(100)
	m.NewBranch("a", "main")
	m.NewBranch("b", "main")
	m.commits, m.versions = []string{m.HeadRef("main")}, []string{m.Load("main", orders).Location}
	write := m.Engine.WriteFile
	m.Engine.WriteFile = func(location string, data []byte) error {
		path, future := pathOf(location), time.Now().Add(time.Hour)
		m.written = append(m.written, path)
		// The file never shows in the warehouse with the present time.
		outside := m.Folder + "/unfinished"
		return errors.Join(write(outside, data), os.Chtimes(outside, future, future), os.Rename(outside, path))
	}
	return m
}

func isRefusal(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || slices.Contains([]fault.Kind{
		fault.Gone, fault.NotFound, fault.Unavailable, fault.MergeConflict, fault.CommitFailed, fault.AlreadyExists,
		fault.NoSuchTable, fault.NoSuchRef,
	}, fault.KindOf(err))
}

func (m *turmoil) collect(retain time.Duration) (freed int64) {
	m.mu.Lock()
	settled, past := m.settled, time.Now().Add(-time.Hour)
	m.settled = nil
	m.mu.Unlock()
	for _, path := range settled {
		m.OK(os.Chtimes(path, past, past))
	}
	request := everything
	request.RetainHistory = duration(retain)
	return m.gc(request).Files
}

func (m *turmoil) step(random *rand.Rand) error {
	branches := []string{"main", "a", "b"}
	branch, other, spare := branches[random.IntN(3)], branches[random.IntN(3)], fmt.Sprint("spare", random.IntN(3))
	name, month, back := m.Name(branch, laketest.ID(orders)), 1+random.Int32N(3), random.IntN(8)
	m.mu.Lock()
	commit, version := m.commits[max(0, len(m.commits)-1-back)], m.versions[max(0, len(m.versions)-1-back)]
	m.mu.Unlock()
	defer m.remember(branch)

	switch random.IntN(18) {
	case 0, 1, 2, 3:
		return m.engineWrite(branch, laketest.AddIn(month, m.lastID.Add(1)))
	case 4:
		return m.engineWrite(branch, laketest.Overwrite(month, m.lastID.Add(1)))
	case 5:
		return m.engineWrite(branch, sim.Compact(sim.All))
	case 6, 7:
		return failureOf(m.expirer.ExpireSnapshots(m.Ctx, branch, spec.ExpireRequest{OlderThan: duration(0)}))
	case 8, 9:
		return failureOf(m.Merge(m.Ctx, branch, spec.MergeRequest{
			Source: other, MergeOptions: spec.MergeOptions{Granularity: "partition"},
		}))
	case 10:
		return failureOf(m.FastForward(m.Ctx, branch, spec.FastForwardRequest{From: commit}))
	case 11:
		return failureOf(m.RestoreTable(m.Ctx, branch, spec.RestoreTableRequest{Table: name.Identifier, From: commit}))
	case 12:
		return failureOf(m.Reset(m.Ctx, branch, spec.ResetRequest{To: commit}))
	case 13:
		return failureOf(m.Revert(m.Ctx, branch, spec.PickRequest{Commit: commit}))
	case 14:
		return failureOf(m.Catalog.RegisterTable(m.Ctx, name, version, true))
	case 15:
		return failureOf(m.CreateBranch(m.Ctx, spec.CreateBranchRequest{Name: spare, From: commit, SchemaOnly: back%2 == 0}))
	case 16:
		return failureOf(m.CreateTag(m.Ctx, spec.CreateTagRequest{Name: fmt.Sprint("tag", m.lastID.Add(1)), From: commit}))
	default:
		return m.DeleteBranch(m.Ctx, spare, "")
	}
}

func (m *turmoil) remember(branch string) {
	commit, noCommit := m.Commit(m.Ctx, branch)
	table, noTable := m.Catalog.LoadTable(m.Ctx, m.Name(branch, laketest.ID(orders)))
	m.mu.Lock()
	defer m.mu.Unlock()
	if noCommit == nil && noTable == nil {
		m.commits, m.versions = append(m.commits, "@"+commit.Hash), append(m.versions, table.Location)
	}
}

func (m *turmoil) engineWrite(branch string, op sim.Operation) error {
	name := m.Name(branch, laketest.ID(orders))
	loaded, err := m.Catalog.LoadTable(m.Ctx, name)
	if err != nil {
		return err
	}
	m.mu.Lock()
	commit, err := m.Engine.Plan(loaded.Metadata, op)
	written := m.written
	m.written = nil
	m.mu.Unlock()
	if err == nil {
		err = m.TrySend(name, commit)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.settled = append(m.settled, written...)
	return err
}

func (m *turmoil) requireEverySnapshotScans() {
	refs, err := m.Store().AllRefs(m.Ctx)
	m.OK(err)
	for _, r := range refs {
		table := m.Metadata(string(r.Name))
		m.requireOnDisk(table)
		for _, s := range table.Snapshots {
			m.OK(failureOf(m.Engine.ScanSnapshot(s)))
		}
	}
}
