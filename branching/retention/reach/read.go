package reach

import (
	"context"
	"slices"

	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

// Read makes one read of storage or of the database, and returns the damage that it met. Any other error ends the
// graph's reading, and Err returns it.
func (g *Graph) Read(ctx context.Context, read func() error) (damage error) {
	if g.failure != nil {
		return nil
	}
	var err error
	if g.Retry != nil {
		err = g.Retry(ctx, read)
	} else {
		err = read()
	}
	if err == nil || IsDamage(err) {
		return err
	}
	g.failure = Permanent(fault.Unavailable.Errorf("a read failed, which is no sign of damage; try again: %w", err))
	return nil
}

// Err returns an error if the graph is incomplete for another reason than damage.
func (g *Graph) Err(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return g.failure
}

// AddRoots reads what the roots refer to, and returns their trees.
func (g *Graph) AddRoots(ctx context.Context, roots Roots) (trees []Vertex, err error) {
	erased, err := g.lake.Store().ErasedVersions(ctx)
	if err != nil {
		return nil, err
	}
	for _, version := range erased {
		g.Erase(version)
	}
	scope, err := FindScope(ctx, g.lake)
	if err != nil {
		return nil, err
	}
	g.folders = scope.Folders
	err = roots.Each(ctx, g.lake.Store(), func(c *store.Commit) error {
		v, err := g.AddCommit(ctx, c)
		trees = append(trees, v)
		return err
	})
	return trees, err
}

// Erase makes later reads skip a version of a table.
func (g *Graph) Erase(version store.Version) { g.erased[version.Location] = true }

// Unerase undoes Erase, and reads the version wherever it was skipped.
func (g *Graph) Unerase(ctx context.Context, version store.Version) {
	delete(g.erased, version.Location)
	for v, item := range g.entries {
		if item.MetadataLocation == version.Location {
			g.fillEntry(ctx, v)
		}
	}
}

// AddCommit reads what a commit refers to and the graph lacks. Damage is recorded, and is not an error.
func (g *Graph) AddCommit(ctx context.Context, c *store.Commit) (Vertex, error) {
	v := g.addTree(ctx, c.Tree)
	return v, g.Err(ctx)
}

func (g *Graph) addTree(ctx context.Context, p tree.Pointer) Vertex {
	v, known := g.treeNodes[p.ID]
	if known || p.ID == 0 || ctx.Err() != nil {
		return v
	}
	v = g.add(treeNode)
	g.treeNodes[p.ID] = v
	var n *tree.Node
	err := g.Read(ctx, func() (err error) {
		n, err = g.lake.Store().NodeUncached(ctx, p)
		return err
	})
	if n == nil {
		g.link(v, nil, err)
		return v
	}
	var children []Vertex
	for _, child := range n.Children() {
		children = append(children, g.addTree(ctx, child))
	}
	for _, pair := range n.Pairs() {
		item, decodeErr := state.ItemOf(pair)
		if decodeErr != nil {
			err = decodeErr
		}
		// An emptied table keeps its original, which a merge may need in its place.
		for e := item.Entry; e != nil && e.MetadataLocation != ""; e = e.Original {
			children = append(children, g.addEntry(ctx, entry.Item{Key: item.Key, Entry: e}))
		}
	}
	g.link(v, children, err)
	return v
}

func (g *Graph) addEntry(ctx context.Context, item entry.Item) Vertex {
	name := digestOf(string(item.Key) + "\x00" + item.MetadataLocation)
	v, known := g.byDigest[name]
	if !known {
		v = g.add(treeEntry)
		g.byDigest[name], g.entries[v] = v, item
		g.fillEntry(ctx, v)
	}
	return v
}

func (g *Graph) fillEntry(ctx context.Context, v Vertex) {
	if item := g.entries[v]; !g.erased[item.MetadataLocation] {
		g.link(v, []Vertex{g.addDocument(ctx, item.MetadataLocation, item.IsTable())}, nil)
	}
}

func (g *Graph) addDocument(ctx context.Context, location string, isTable bool) Vertex {
	if !isTable {
		return g.addLeaf(ctx, location, true)
	}
	return g.addParent(location, func() (children []Vertex, size int64, err error) {
		var table *iceberg.Table
		err = g.Read(ctx, func() (err error) {
			table, size, err = g.lake.Files().TableUncached(ctx, location)
			return err
		})
		if err != nil || g.failure != nil {
			return nil, size, err
		}
		if g.OnTable != nil {
			g.OnTable(table)
		}
		return g.addContents(ctx, table), size, nil
	})
}

// addContents adds what a table's metadata refers to.
// The log of former metadata files does not count, since nothing opens them.
func (g *Graph) addContents(ctx context.Context, table *iceberg.Table) (children []Vertex) {
	for _, s := range table.Snapshots {
		children = append(children, g.AddSnapshot(ctx, s)...)
	}
	for _, file := range slices.Concat(table.Statistics, table.PartitionStatistics) {
		// Nothing lies below a statistics file, so its loss is no reason to spare the table.
		children = append(children, g.addLeaf(ctx, file.Path, g.checkFiles))
	}
	return children
}

// addLeaf adds a file that refers to no others. If the file is required, its absence is damage.
// The file does not count as read, in case a manifest list names it too.
func (g *Graph) addLeaf(ctx context.Context, location string, required bool) Vertex {
	v, isNew := g.addFile(location)
	if !isNew {
		return v
	}
	damage := g.Read(ctx, func() (err error) {
		g.bytes[v], err = g.lake.Files().Warehouse().Size(ctx, location)
		return err
	})
	if required {
		g.link(v, nil, damage)
	}
	return v
}

// AddSnapshot reads what a snapshot refers to, and returns the vertices at the top.
func (g *Graph) AddSnapshot(ctx context.Context, s *iceberg.Snapshot) []Vertex {
	var truncation error
	read := func() (children []Vertex, size int64, err error) {
		var manifests []tableio.Manifest
		err = g.Read(ctx, func() (err error) {
			manifests, size, err = g.lake.Files().ManifestsUncached(ctx, s)
			return err
		})
		if err == nil {
			truncation = tableio.CheckListed(s, manifests)
		}
		for _, m := range manifests {
			children = append(children, g.addManifest(ctx, m))
		}
		return children, size, err
	}
	if s.ManifestList == "" {
		// An old v1 snapshot names its manifests itself, so there is no manifest list to fail on.
		manifests, _, _ := read()
		return manifests
	}
	list := g.addParent(s.ManifestList, read)
	if truncation != nil {
		g.maybeTruncated[list] = truncation
	}
	return []Vertex{list}
}

func (g *Graph) addManifest(ctx context.Context, m tableio.Manifest) Vertex {
	return g.addParent(m.Location(), func() (children []Vertex, size int64, err error) {
		var files []tableio.FileRef
		err = g.Read(ctx, func() (err error) {
			files, size, err = g.lake.Files().FilesUncached(ctx, m)
			return err
		})
		children = make([]Vertex, len(files))
		for i, file := range files {
			children[i] = g.addListedFile(ctx, file)
		}
		return children, size, err
	})
}

// addListedFile adds a data or delete file. Its size comes from the manifest.
func (g *Graph) addListedFile(ctx context.Context, file tableio.FileRef) Vertex {
	v, isNew := g.addFile(file.Location)
	if !isNew {
		return v
	}
	g.bytes[v] = file.Bytes
	if file.IsData {
		g.kinds[v] = dataFile
	}
	if g.checkFiles {
		g.link(v, nil, g.Read(ctx, func() error { return g.checkFile(ctx, file) }))
	}
	return v
}

// addParent adds a file that has to be read to know what it refers to.
func (g *Graph) addParent(location string, read func() (children []Vertex, size int64, err error)) Vertex {
	v, _ := g.addFile(location)
	// A manifest may have named it as a data file, and then it has not been read.
	if g.children[v] == nil && g.damage[v] == nil {
		g.children[v] = []Vertex{}
		children, size, err := read()
		g.bytes[v] = size
		g.link(v, append(g.children[v], children...), err)
	}
	return v
}

func (g *Graph) checkFile(ctx context.Context, file tableio.FileRef) error {
	size, err := g.lake.Files().Warehouse().Size(ctx, file.Location)
	if err != nil {
		return err
	}
	if file.IsData && size < file.Bytes {
		return fault.BadRequest.Errorf("%s has %d bytes, and its manifest says %d", file.Location, size, file.Bytes)
	}
	return nil
}
