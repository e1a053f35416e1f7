package catalog

import (
	"context"
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// A table's metadata can name any folder, so access to storage never goes by it. It goes by the table's
// claims, which are recorded here as the metadata comes to name a folder, if the caller may have that one.

// pathProperties are those that say where files go.
var pathProperties = [...]string{
	iceberg.DataPathProperty, iceberg.MetadataPathProperty, "write.object-storage.path", "write.folder-storage.path",
}

// places is what a document says about where its files are. The zero value is that of no document.
type places struct {
	uuid, location string
	paths          [len(pathProperties)]string
}

func placesOf(uuid, location string, properties map[string]string) places {
	p := places{uuid: uuid, location: location}
	for i, property := range pathProperties {
		p.paths[i] = properties[property]
	}
	return p
}

func tablePlaces(t *iceberg.Table) places { return placesOf(t.UUID, t.Location, t.Properties) }
func viewPlaces(v *iceberg.View) places   { return placesOf(v.UUID, v.Location, v.Properties) }

// changedSince returns the folders to judge. Each property is compared with itself, since
// the file that before came from may have been overwritten, and so vouches for no folder.
func (p places) changedSince(before places, admin bool) (folders []string) {
	// A location that files stay out of may have no claim, so it is judged again once they no longer do.
	if p.location != before.location || !admin && !p.keepsFilesElsewhere() {
		folders = append(folders, p.location)
	}
	for i, folder := range p.paths {
		if folder != "" && folder != before.paths[i] {
			folders = append(folders, folder)
		}
	}
	return folders
}

// endsInRandom fits the folders that Trino picks for tables and views.
var endsInRandom = regexp.MustCompile(`[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}$`)

func isBelow(folder, location string) bool { return strings.HasPrefix(location, folder+"/") }

// claimNew is claim for a table or view that is made here, and whose work also hands the folders in swept to GC.
func (c *Catalog) claimNew(
	ctx context.Context, namespace entry.Item, p places, swept []string,
) (func(*store.Tx) error, error) {
	folders, err := c.newClaims(ctx, namespace, places{}, p)
	folders = slices.DeleteFunc(folders, func(folder string) bool { return slices.Contains(swept, folder) })
	return func(tx *store.Tx) error {
		if err := recordFolders(p.uuid, swept)(tx); err != nil {
			return err
		}
		return recordClaims(p.uuid, folders)(tx)
	}, err
}

// claimMove is claim for a commit. Most move nothing.
func (c *Catalog) claimMove(ctx context.Context, d *branching.Draft, id spec.Identifier, before, after places) error {
	if before == after {
		return nil
	}
	namespace, err := d.Head.Namespace(ctx, id.Namespace)
	if err != nil {
		return err
	}
	return c.claim(ctx, d, namespace, before, after)
}

// formerFolders returns where a table from elsewhere keeps its files by default, and has kept its manifest lists.
// They are claimed one by one, since its location may be shared.
func formerFolders(t *iceberg.Table) []string {
	folders := []string{strings.TrimRight(t.Location, "/") + "/data", t.MetadataFolder()}
	for _, s := range t.Snapshots {
		list, err := warehouse.Canonical(s.ManifestList)
		if folder := list[:max(0, strings.LastIndex(list, "/"))]; err == nil && strings.Count(folder, "/") > 2 &&
			!slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// claim has the draft record the folders that a document has come to name, and more, or refuses one.
func (c *Catalog) claim(
	ctx context.Context, d *branching.Draft, namespace entry.Item, before, after places, more ...string,
) error {
	folders, err := c.newClaims(ctx, namespace, before, after, more...)
	d.InTx(recordClaims(after.uuid, folders))
	return err
}

func (c *Catalog) newClaims(
	ctx context.Context, namespace entry.Item, before, after places, more ...string,
) ([]string, error) {
	home, err := warehouse.Canonical(c.namespaceFolder(namespace))
	if err != nil {
		return nil, err
	}
	var folders []string
	admin := access.Of(ctx).IsAdmin()
	for _, named := range append(after.changedSince(before, admin), more...) {
		folder, err := warehouse.Canonical(named)
		if err != nil {
			return nil, err
		}
		if len(folder) > store.MaxFolderBytes {
			return nil, fault.BadRequest.Errorf("a table's folder is at most %d bytes long, not %d",
				store.MaxFolderBytes, len(folder))
		}
		own := ownFolders(after.uuid, folder)
		if own != nil {
			folder = own[0]
		}
		if slices.ContainsFunc(folders, func(had string) bool { return had == folder || isBelow(had, folder) && !admin }) {
			continue
		}
		granted := true
		switch {
		case !admin:
			granted, err = c.vet(ctx, home, folder, after.uuid, own != nil,
				named == after.location && after.keepsFilesElsewhere())
		case own == nil:
			granted, err = c.couldBeOwn(ctx, home, folder, after.uuid)
		}
		if err != nil {
			return nil, err
		}
		if granted {
			folders = append(folders, folder)
		}
	}
	return folders, nil
}

func recordClaims(uuid string, folders []string) func(*store.Tx) error {
	return func(tx *store.Tx) (err error) {
		for _, folder := range folders {
			if err == nil {
				err = tx.AddTableFolder(folder, uuid)
			}
		}
		return err
	}
}

// keepsFilesElsewhere reports whether nothing is written under the location, so that it needs no claim.
func (p places) keepsFilesElsewhere() bool {
	return p.paths[0] != "" && p.paths[1] != "" && !slices.Contains(p.paths[:], p.location)
}

// couldBeOwn keeps an administrator's table from claiming its whole namespace, or a part of a folder that was made for
// another.
func (c *Catalog) couldBeOwn(ctx context.Context, home, folder, uuid string) (bool, error) {
	if folder == home || isBelow(folder, home) || c.lake.Files().Warehouse().Check(folder) != nil {
		return false, nil
	}
	around, err := c.lake.Store().FoldersAround(ctx, folder)
	return len(around) == 0 || around[0].UUID == uuid, err
}

// vet judges a folder that someone other than an administrator names, and reports whether it becomes a new claim.
// It must be the table's already, or lie below the namespace's folder and apart from every other table's.
// To be claimed it must also be empty, and have a name that no namespace's folder will come to have.
func (c *Catalog) vet(ctx context.Context, home, folder, uuid string, namedForTable, dispensable bool) (bool, error) {
	view := c.lake.Store().Reader
	around, err := view.TableFoldersAround(ctx, folder)
	if err != nil {
		return false, err
	}
	shared, err := view.HoldsOtherTableFolder(ctx, folder, uuid)
	switch {
	case err != nil:
		return false, err
	case !shared && len(around) == 1 && around[0].UUID == uuid:
		return false, nil
	case shared || len(around) > 0 || !isBelow(home, folder) || strings.ContainsAny(folder[len(home):], `*?\`) ||
		strings.Contains(folder, "${"):
	case namedForTable:
		return true, nil
	case endsInRandom.MatchString(path.Base(folder)):
		if empty, err := c.isEmpty(ctx, folder); empty || err != nil {
			return empty, err
		}
	case dispensable:
		return false, nil
	}
	return false, access.Of(ctx).Refuse("keep files in "+folder,
		"the admin privilege; leave the location and paths to the catalog, or name a new folder below "+home+
			" that ends in a UUID")
}

func (c *Catalog) isEmpty(ctx context.Context, folder string) (bool, error) {
	errFound := errors.New("the folder has a file")
	err := c.lake.Files().Warehouse().Walk(ctx, folder, func(warehouse.Object) error { return errFound })
	if errors.Is(err, errFound) {
		return false, nil
	}
	return err == nil, err
}

// checkNewFiles keeps the manifest lists and statistics that a commit adds inside the table's folders.
// Before is nil for a new table.
func (c *Catalog) checkNewFiles(
	ctx context.Context, before, after *iceberg.Table, updates []iceberg.TableUpdate,
) error {
	if access.Of(ctx).IsAdmin() {
		return nil
	}
	var locations []string
	// Updates append their snapshots, each at most one.
	for _, s := range after.Snapshots[max(0, len(after.Snapshots)-len(updates)):] {
		if before == nil || !hasList(before, s) {
			locations = append(locations, s.ManifestList)
		}
	}
	known := map[*iceberg.StatisticsFile]bool{}
	if before != nil {
		for _, file := range slices.Concat(before.Statistics, before.PartitionStatistics) {
			known[file] = true
		}
	}
	for _, file := range slices.Concat(after.Statistics, after.PartitionStatistics) {
		if !known[file] {
			locations = append(locations, file.Path)
		}
	}
	for _, location := range locations {
		if err := c.lake.CheckTablePath(ctx, after.UUID, location); err != nil {
			return err
		}
	}
	return nil
}

// hasList looks from the newest snapshot back, and builds no index.
func hasList(t *iceberg.Table, wanted *iceberg.Snapshot) bool {
	for _, s := range slices.Backward(t.Snapshots) {
		if s.ID == wanted.ID {
			return s.ManifestList == wanted.ManifestList
		}
	}
	return false
}

// stagedByCaller reports whether the caller staged a create of that UUID under that name, which is yet to be committed.
func (c *Catalog) stagedByCaller(ctx context.Context, key entry.Key, id string) (bool, error) {
	if uuid.Validate(id) != nil {
		return false, nil
	}
	staged, err := c.lake.Store().Staging(ctx, id)
	rights := access.Of(ctx)
	return staged != nil && entry.Key(staged.Key) == key && (rights.IsAdmin() || rights.Is(staged.Principal)), err
}
