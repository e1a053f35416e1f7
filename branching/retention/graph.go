package retention

import (
	"cmp"
	"context"
	"crypto/sha256"
	"slices"

	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

// vertex is a tree node, an entry or a file of a graph.
type vertex = int32

// none is the tree of an empty lake. It has no children and no bytes.
const none vertex = 0

// graph is what commits refer to, down to data files. Each thing is read once
// and kept as a number, so that a million files take some tens of megabytes.
type graph struct {
	*Keeper
	// patient is set for a job, which waits for an outage to end.
	patient bool
	// failure is the first read that failed for another reason than damage.
	// The graph then reads no more, and is of no use.
	failure error
	// onFile, if set, is told of each file that is named and not read, and returns what is wrong with it.
	onFile func(context.Context, tableio.FileRef) error
	// onTable, if set, is told of each version of a table that is read.
	onTable func(*iceberg.Table)
	// erased holds the metadata files that are not to be read.
	erased map[string]bool

	treeNodes map[int64]vertex
	// byDigest finds files by canonical location, and entries by key and location.
	byDigest map[digest]vertex
	// strayNames holds the last segments of locations outside the warehouse. A link or
	// an odd spelling may lead from there to a file inside, so files of those names are spared.
	strayNames map[digest]bool
	// folded holds the folded form of each location that has another. See fold.
	folded map[digest]bool
	// realFolders caches where folders lead through symbolic links.
	realFolders map[string]string

	// folders are those that GC sweeps, as addRoots last found them.
	folders []string

	// folderOf has the swept folder that a file lies in, or nil.
	folderOf []*string
	kinds    []kind
	bytes    []int64
	children [][]vertex
	entries  map[vertex]entry.Item
	// damage holds what is missing or malformed, by the vertex whose children are therefore not all known.
	damage map[vertex]error
	// doubts holds the manifest lists that may have been cut short. As likely an engine miscounted.
	doubts map[vertex]error
}

type kind uint8

const (
	treeNode kind = iota
	treeEntry
	otherFile
	dataFile
)

type digest [16]byte

func digestOf(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:])
}

func (k *Keeper) newGraph() *graph {
	g := &graph{
		Keeper: k, erased: map[string]bool{}, treeNodes: map[int64]vertex{}, byDigest: map[digest]vertex{},
		strayNames: map[digest]bool{},
		entries:    map[vertex]entry.Item{}, damage: map[vertex]error{}, doubts: map[vertex]error{},
		realFolders: map[string]string{},
		folded:      map[digest]bool{},
	}
	g.add(treeNode, 0)
	return g
}

func (g *graph) add(k kind, bytes int64) vertex {
	g.kinds, g.bytes, g.children = append(g.kinds, k), append(g.bytes, bytes), append(g.children, nil)
	g.folderOf = append(g.folderOf, nil)
	return vertex(len(g.kinds) - 1)
}

// link gives v its children once they are all added, since adding moves the slices.
func (g *graph) link(v vertex, children []vertex, err error) {
	g.children[v] = slices.Clip(children)
	if err != nil {
		g.damage[v] = err
	}
}

// read makes one read of storage or of the database, and returns the damage that it met.
func (g *graph) read(ctx context.Context, read func() error) (damage error) {
	if g.failure != nil {
		return nil
	}
	var err error
	if g.patient {
		err = g.retry(ctx, read)
	} else {
		err = read()
	}
	if err == nil || isDamage(err) {
		return err
	}
	g.failure = finalError{fault.Unavailable.Errorf("a read failed, which is no sign of damage; try again: %w", err)}
	return nil
}

// err reports whether the graph lacks anything but what damage hides.
func (g *graph) err(ctx context.Context) error { return cmp.Or(ctx.Err(), g.failure) }

// addCommit reads what a commit refers to and the graph lacks. Damage is no error.
func (g *graph) addCommit(ctx context.Context, c *store.Commit) (vertex, error) {
	v := g.addTree(ctx, c.Tree)
	return v, g.err(ctx)
}

func (g *graph) addTree(ctx context.Context, p tree.Pointer) vertex {
	v, known := g.treeNodes[p.ID]
	if known || p.ID == 0 || ctx.Err() != nil {
		return v
	}
	v = g.add(treeNode, 0)
	g.treeNodes[p.ID] = v
	var n *tree.Node
	err := g.read(ctx, func() (err error) {
		n, err = g.lake.Store().NodeUncached(ctx, p)
		return err
	})
	if n == nil {
		g.link(v, nil, err)
		return v
	}
	var children []vertex
	for _, child := range n.Children() {
		children = append(children, g.addTree(ctx, child))
	}
	for _, pair := range n.Pairs() {
		item, undecoded := state.ItemOf(pair)
		if undecoded != nil {
			err = undecoded
		}
		// An emptied table keeps its original, which a merge may need in its place.
		for e := item.Entry; e != nil && e.MetadataLocation != ""; e = e.Original {
			children = append(children, g.addEntry(ctx, entry.Item{Key: item.Key, Entry: e}))
		}
	}
	g.link(v, children, err)
	return v
}

func (g *graph) addEntry(ctx context.Context, item entry.Item) vertex {
	name := digestOf(string(item.Key) + "\x00" + item.MetadataLocation)
	v, known := g.byDigest[name]
	if !known {
		v = g.add(treeEntry, 0)
		g.byDigest[name], g.entries[v] = v, item
		g.fillEntry(ctx, v)
	}
	return v
}

func (g *graph) fillEntry(ctx context.Context, v vertex) {
	if item := g.entries[v]; !g.erased[item.MetadataLocation] {
		g.link(v, []vertex{g.addDocument(ctx, item.MetadataLocation, item.IsTable())}, nil)
	}
}

func (g *graph) addDocument(ctx context.Context, location string, isTable bool) vertex {
	if !isTable {
		return g.addLeaf(ctx, location, true)
	}
	return g.addRead(location, func() (children []vertex, size int64, err error) {
		var table *iceberg.Table
		err = g.read(ctx, func() (err error) {
			table, size, err = g.lake.Files().TableUncached(ctx, location)
			return err
		})
		if err != nil || g.failure != nil {
			return nil, size, err
		}
		if g.onTable != nil {
			g.onTable(table)
		}
		return g.addContents(ctx, table), size, nil
	})
}

// addContents adds what a table's metadata refers to.
// Its log of former metadata files is no reference: nothing opens those.
func (g *graph) addContents(ctx context.Context, table *iceberg.Table) (children []vertex) {
	for _, s := range table.Snapshots {
		children = append(children, g.addSnapshot(ctx, s)...)
	}
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		// Nothing lies below a statistics file, so losing one is no reason to spare the table.
		children = append(children, g.addLeaf(ctx, file.Path, g.onFile != nil))
	}
	return children
}

// addLeaf adds a file that refers to no others.
// It does not count as read, in case something else takes it for a manifest.
func (g *graph) addLeaf(ctx context.Context, location string, required bool) vertex {
	v, fresh := g.addFile(location)
	if !fresh {
		return v
	}
	damage := g.read(ctx, func() (err error) {
		g.bytes[v], err = g.lake.Files().Warehouse().Size(ctx, location)
		return err
	})
	if required {
		g.link(v, nil, damage)
	}
	return v
}

func (g *graph) addSnapshot(ctx context.Context, s *iceberg.Snapshot) []vertex {
	var doubt error
	read := func() (children []vertex, size int64, err error) {
		var manifests []tableio.Manifest
		err = g.read(ctx, func() (err error) {
			manifests, size, err = g.lake.Files().ManifestsUncached(ctx, s)
			return err
		})
		if err == nil {
			doubt = tableio.CheckListed(s, manifests)
		}
		for _, m := range manifests {
			children = append(children, g.addManifest(ctx, m))
		}
		return children, size, err
	}
	if s.ManifestList == "" {
		// The old form lists its manifests itself, so there is nothing to fail on.
		manifests, _, _ := read()
		return manifests
	}
	list := g.addRead(s.ManifestList, read)
	if doubt != nil {
		g.doubts[list] = doubt
	}
	return []vertex{list}
}

func (g *graph) addManifest(ctx context.Context, m tableio.Manifest) vertex {
	return g.addRead(m.Location(), func() (children []vertex, size int64, err error) {
		var files []tableio.FileRef
		err = g.read(ctx, func() (err error) {
			files, size, err = g.lake.Files().FilesUncached(ctx, m)
			return err
		})
		children = make([]vertex, len(files))
		for i, file := range files {
			var fresh bool
			if children[i], fresh = g.addFile(file.Location); !fresh {
				continue
			}
			if g.bytes[children[i]] = file.Bytes; file.IsData {
				g.kinds[children[i]] = dataFile
			}
			if g.onFile != nil {
				g.link(children[i], nil, g.read(ctx, func() error { return g.onFile(ctx, file) }))
			}
		}
		return children, size, err
	})
}

// addRead adds a file that has to be read to know what it refers to.
func (g *graph) addRead(location string, read func() (children []vertex, size int64, err error)) vertex {
	v, _ := g.addFile(location)
	// A manifest may have named it as a data file, and then it has not been read.
	if g.children[v] == nil && g.damage[v] == nil {
		g.children[v] = []vertex{}
		children, size, err := read()
		g.bytes[v] = size
		g.link(v, append(g.children[v], children...), err)
	}
	return v
}

func (g *graph) countFiles() (files int64) {
	for _, k := range g.kinds {
		if k >= otherFile {
			files++
		}
	}
	return files
}
