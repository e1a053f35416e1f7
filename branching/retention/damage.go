package retention

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/tableio"
)

// isDamage tells a file or a row that is missing or malformed from one that only could not be read.
func isDamage(err error) bool { return tableio.IsBadFile(err) || store.IsDamage(err) }

// marking is all that stays. The walker's last pass has reached what is known to be needed.
type marking struct {
	*walker
	// sparedTables has, by UUID, the damage that hides part of what a table needs.
	sparedTables map[string]error
	// sparedFolders has the folders that those tables own or point into, each with one such table's damage.
	sparedFolders map[string]error
}

// markBelow takes trees that addRoots has returned.
func (g *graph) markBelow(ctx context.Context, trees []vertex) (*marking, error) {
	m := &marking{walker: g.walker(), sparedTables: map[string]error{}, sparedFolders: map[string]error{}}
	if len(g.damage)+len(g.doubts) > 0 {
		versions := map[string][]vertex{}
		m.walk(func(v, _ vertex) {
			if g.kinds[v] == treeEntry {
				versions[g.entries[v].UUID] = append(versions[g.entries[v].UUID], v)
			}
		}, trees...)
		// Each table has a pass of its own, since two may share the damaged file.
		for _, uuid := range slices.Sorted(maps.Keys(versions)) {
			m.spareIfDamaged(uuid, versions[uuid])
		}
	}
	m.walk(func(_, _ vertex) {}, trees...)
	return m, m.spareOwnFolders(ctx)
}

func (m *marking) spareIfDamaged(uuid string, versions []vertex) {
	var damage error
	folders := map[*string]bool{}
	m.walk(func(v, through vertex) {
		folders[m.folderOf[v]] = true
		err := cmp.Or(m.damage[v], m.doubts[v])
		if err != nil && damage == nil {
			damage = fmt.Errorf("not all files of %s are known: %w", m.entries[through].Key, err)
		}
	}, versions...)
	if damage == nil {
		return
	}
	m.sparedTables[uuid] = damage
	for folder := range folders {
		if folder != nil {
			m.sparedFolders[*folder] = damage
		}
	}
}

// spareOwnFolders adds the recorded folders of the spared tables, which may hold only files that the damage hides.
func (m *marking) spareOwnFolders(ctx context.Context) error {
	for uuid, damage := range m.sparedTables {
		recorded, err := m.lake.Store().FoldersOf(ctx, uuid)
		if err != nil {
			return err
		}
		for _, folder := range recorded {
			if swept := folderAround(m.folders, folder.Location+"/"); swept != nil {
				m.sparedFolders[*swept] = damage
			}
		}
	}
	return nil
}

// treeDamage returns damage that hides which tables there are.
func (m *marking) treeDamage() error {
	for _, v := range slices.Sorted(maps.Keys(m.damage)) {
		if m.kinds[v] == treeNode && m.reached(v) {
			return m.damage[v]
		}
	}
	return nil
}
