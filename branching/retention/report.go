package retention

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
)

func (k *Keeper) forgetReports() {
	k.reportMu.Lock()
	defer k.reportMu.Unlock()
	k.remembered = nil
}

// Storage reports what every ref keeps alive, or with a name just that branch, table by table.
// What is reclaimable is what a collection with that retention would free.
func (k *Keeper) Storage(ctx context.Context, branch string, retention spec.Retention) (spec.Storage, error) {
	// Tables and refs share files, so no total can be split by what a caller reads.
	if err := access.Of(ctx).ReadAll("see the storage report"); err != nil {
		return spec.Storage{}, err
	}
	var only *store.Ref
	if branch != "" {
		var err error
		if only, err = branching.FindBranch(ctx, k.lake.Store().Reader, branch); err != nil {
			return spec.Storage{}, err
		}
	}
	k.reportMu.Lock()
	defer k.reportMu.Unlock()
	now := k.lake.Now()
	kept, err := k.findRoots(ctx, k.lake.Store().Reader, now, orDefault(retention.RetainHistory, DefaultRetainHistory))
	if err != nil {
		return spec.Storage{}, err
	}
	horizon, err := k.lake.Store().Horizon(ctx)
	if err != nil {
		return spec.Storage{}, err
	}
	// Another server's collection may have erased versions that were read before it.
	g := k.remembered
	if g == nil || k.rememberedAt != horizon {
		g = k.newGraph()
	}
	// A graph that is cut short or damaged must not be taken for the truth next time.
	k.remembered = nil
	trees, err := g.addRoots(ctx, kept)
	if err != nil {
		return spec.Storage{}, err
	}

	r := report{walker: g.walker(), pins: kept.pins}
	r.countRefs(only)
	for _, damage := range r.damageBelow(trees...) {
		const told = 100
		if len(r.Unreadable) < told {
			r.Unreadable = append(r.Unreadable, damage.Error())
		}
	}
	marked, err := g.markBelow(ctx, trees)
	if err != nil {
		return spec.Storage{}, err
	}
	listed, err := r.countStored(ctx, marked, youngSince(now, orDefault(retention.MinFileAge, DefaultMinFileAge)))
	reached := 0
	for v, bytes := range g.bytes {
		if r.reached(vertex(v)) {
			if reached, r.HistoryBytes = reached+1, r.HistoryBytes+bytes; !listed[v] {
				r.TotalBytes += bytes
			}
		}
	}
	r.HistoryBytes -= r.ReferencedBytes
	if len(g.damage) == 0 && reached > len(g.kinds)/2 {
		k.remembered, k.rememberedAt = g, horizon
	}
	return r.Storage, err
}

type report struct {
	spec.Storage
	*walker
	pins []pin
}

// countStored lists the folders that GC sweeps, and returns which vertices it found there.
func (r *report) countStored(ctx context.Context, marked *marking, young time.Time) (listed []bool, err error) {
	listed = make([]bool, len(r.kinds))
	own, released, err := r.sweepable(ctx)
	if err != nil {
		return listed, err
	}
	collects := marked.treeDamage() == nil
	for _, folder := range own {
		swept := collects && marked.sparedFolders[folder] == nil
		err := r.listFolder(ctx, folder, released, func(o warehouse.Object) error {
			if v, known := r.byDigest[digestOf(o.Location)]; known {
				listed[v] = true
			}
			r.TotalBytes += o.Bytes
			if swept && marked.isGarbage(o, young) {
				r.ReclaimableBytes += o.Bytes
			}
			return nil
		})
		if err != nil {
			return listed, err
		}
	}
	return listed, nil
}

// soleHolders gives each vertex the one group of pins that reaches it: its number from 1, 0 for none, or -1 for
// several.
// Each vertex changes at most twice, so the cost does not grow with the number of pins.
func (r *report) soleHolders(groupOf func(pinIndex int) int32) []int32 {
	holders := make([]int32, len(r.kinds))
	var claim func(v vertex, group int32)
	claim = func(v vertex, group int32) {
		if holders[v] == group || holders[v] == -1 {
			return
		}
		if holders[v] != 0 {
			group = -1
		}
		holders[v] = group
		for _, child := range r.children[v] {
			claim(child, group)
		}
	}
	for i, p := range r.pins {
		for _, tree := range r.treesOf(p.commits()...) {
			claim(tree, groupOf(i))
		}
	}
	return holders
}

func (r *report) countRefs(only *store.Ref) {
	r.Branches, r.Tags = []spec.RefStorage{}, []spec.RefStorage{}
	holders := r.soleHolders(func(i int) int32 { return int32(i + 1) })
	for i, p := range r.pins {
		if only != nil && only.ID != p.ID {
			continue
		}
		counted := r.countRef(p, func(v vertex) bool { return holders[v] == int32(i+1) }, only != nil)
		if p.Kind == store.Branch {
			counted.State = p.State
			r.Branches = append(r.Branches, counted)
		} else {
			r.Tags = append(r.Tags, counted)
		}
	}
	for _, refs := range [][]spec.RefStorage{r.Branches, r.Tags} {
		slices.SortStableFunc(refs, func(a, b spec.RefStorage) int { return cmp.Compare(b.ExclusiveBytes, a.ExclusiveBytes) })
	}
	r.countTables()
	r.countOwners()
}

func (r *report) countRef(p pin, exclusive func(vertex) bool, byTable bool) spec.RefStorage {
	counted := spec.RefStorage{Name: string(p.Name), Owner: p.Owner, Released: p.head == nil}
	tables := map[entry.Key]*spec.TableHolding{}
	// What was there at the fork is pinned, and the rest written.
	// A tag writes nothing, and neither does a branch that is its own base.
	inherited := p.Kind == store.Tag || p.contained
	count := func(h *spec.Holding, v vertex) {
		bytes := r.bytes[v]
		if h.ReferencedBytes += bytes; !exclusive(v) {
			return
		}
		if h.ExclusiveBytes += bytes; inherited {
			h.PinnedBytes += bytes
		} else {
			h.WrittenBytes += bytes
		}
	}
	visit := func(v, through vertex) {
		count(&counted.Holding, v)
		if byTable && through != none {
			key := r.entries[through].Key
			if tables[key] == nil {
				tables[key] = &spec.TableHolding{Identifier: key.Identifier()}
			}
			count(&tables[key].Holding, v)
		}
	}
	if p.head != nil {
		wrote := !inherited
		inherited = true
		r.walk(visit, r.treesOf(p.bases...)...)
		inherited = !wrote
		r.descend(r.treesOf(p.head)[0], none, visit)
	}
	for _, key := range slices.Sorted(maps.Keys(tables)) {
		counted.Tables = append(counted.Tables, *tables[key])
	}
	slices.SortStableFunc(counted.Tables, func(a, b spec.TableHolding) int {
		return cmp.Compare(b.ExclusiveBytes, a.ExclusiveBytes)
	})
	return counted
}

func (r *report) countTables() {
	tables, onMain := map[entry.Key]*spec.TableStorage{}, true
	visit := func(v, through vertex) {
		if through == none {
			return
		}
		key := r.entries[through].Key
		if tables[key] == nil {
			tables[key] = &spec.TableStorage{Identifier: key.Identifier()}
		}
		tables[key].ReferencedBytes += r.bytes[v]
		if r.ReferencedBytes += r.bytes[v]; onMain {
			tables[key].MainBytes += r.bytes[v]
			r.MainBytes += r.bytes[v]
		}
	}
	main := r.pins[slices.IndexFunc(r.pins, func(p pin) bool { return p.Name.IsMain() })]
	r.walk(visit, r.treesOf(main.head)...)
	onMain = false
	for _, p := range r.pins {
		for _, tree := range r.treesOf(p.commits()...) {
			r.descend(tree, none, visit)
		}
	}
	r.Tables = []spec.TableStorage{}
	for _, key := range slices.Sorted(maps.Keys(tables)) {
		r.Tables = append(r.Tables, *tables[key])
	}
	slices.SortStableFunc(r.Tables, func(a, b spec.TableStorage) int {
		return cmp.Compare(b.ReferencedBytes, a.ReferencedBytes)
	})
}

func (r *report) countOwners() {
	// Main is group 1, and nobody's.
	const firstOwner = 2
	r.Owners = []spec.OwnerStorage{}
	indexes, groups := map[string]int{}, make([]int32, len(r.pins))
	for i, p := range r.pins {
		if groups[i] = 1; p.Name.IsMain() {
			continue
		}
		if _, known := indexes[p.Owner]; !known {
			indexes[p.Owner], r.Owners = len(r.Owners), append(r.Owners, spec.OwnerStorage{Owner: p.Owner})
		}
		groups[i] = int32(indexes[p.Owner] + firstOwner)
		r.Owners[indexes[p.Owner]].Refs++
	}
	for v, group := range r.soleHolders(func(i int) int32 { return groups[i] }) {
		if group >= firstOwner {
			r.Owners[group-firstOwner].ExclusiveBytes += r.bytes[v]
		}
	}
	slices.SortStableFunc(r.Owners, func(a, b spec.OwnerStorage) int {
		return cmp.Compare(b.ExclusiveBytes, a.ExclusiveBytes)
	})
}
