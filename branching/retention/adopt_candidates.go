package retention

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// importedTable is what adoption needs of a table. Its folders end in a slash.
type importedTable struct {
	store.Import
	name spec.Identifier
	// dataFolder and metadataFolder take the writes that are made through this catalog.
	dataFolder, metadataFolder string
}

func (t *importedTable) writesTo(location string) bool {
	return strings.HasPrefix(location, t.dataFolder) || strings.HasPrefix(location, t.metadataFolder)
}

// mayHaveWritten reports whether a metadata file that no commit has may be this catalog's own. In
// a folder that the source writes to as well, only one from before the horizon gets that benefit.
func (t *importedTable) mayHaveWritten(file metadataFile, horizon int64) bool {
	return strings.HasPrefix(file.location, t.metadataFolder) &&
		(!strings.HasPrefix(t.Source, t.metadataFolder) || file.updatedMS*1000 < horizon)
}

func (c *candidate) location() string { return strings.TrimSuffix(c.path, "/") }

// candidates returns the folders that GC does not have yet, of the imported tables that a request selects.
func (k *Keeper) candidates(ctx context.Context, request spec.AdoptRequest) (folders []*candidate, err error) {
	at, err := ref.Parse(cmp.Or(request.Branch, string(ref.Main)))
	if err != nil {
		return nil, err
	}
	state, err := k.lake.At(ctx, at)
	if err != nil {
		return nil, err
	}
	matched, seen := make([]bool, len(request.Only)), map[string]bool{}
	for item, err := range state.Scan(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		selected := len(request.Only) == 0
		for i, only := range request.Only {
			if covers(only, item.Key.Identifier()) {
				selected, matched[i] = true, true
			}
		}
		if !selected || !item.IsTable() || seen[item.UUID] {
			continue
		}
		seen[item.UUID] = true
		own, err := k.candidatesOf(ctx, item)
		if err != nil {
			return nil, err
		}
		folders = append(folders, own...)
	}
	if i := slices.Index(matched, false); i >= 0 {
		return nil, fault.NotFound.Errorf("%s does not exist on %s", request.Only[i], at)
	}
	return folders, nil
}

// covers reports whether id is that table, or is in that namespace.
func covers(only, id spec.Identifier) bool {
	if only.Name != "" {
		return only.Name == id.Name && slices.Equal(only.Namespace, id.Namespace)
	}
	return strings.HasPrefix(entry.Beneath(id.Namespace), entry.Beneath(only.Namespace))
}

func (k *Keeper) candidatesOf(ctx context.Context, item entry.Item) (folders []*candidate, err error) {
	imports, err := k.lake.Store().ImportsOf(ctx, item.UUID)
	if err != nil || len(imports) == 0 {
		return nil, err
	}
	recorded, err := k.lake.Store().FoldersOf(ctx, item.UUID)
	if err != nil {
		return nil, err
	}
	table, err := k.lake.Files().Table(ctx, item.MetadataLocation)
	if err != nil {
		return nil, err
	}
	// The last import may have been on another branch, or in a run that failed.
	origin := slices.IndexFunc(imports, func(i store.Import) bool { return i.Definition == int64(item.Definition) })
	if origin < 0 {
		origin = len(imports) - 1
	}
	t := &importedTable{
		Import: imports[origin], name: item.Key.Identifier(), metadataFolder: asFolder(table.MetadataFolder()),
		dataFolder: asFolder(cmp.Or(table.Properties[iceberg.DataPathProperty],
			strings.TrimRight(table.Location, "/")+"/data")),
	}
	for _, path := range foldersOf(table) {
		if !slices.ContainsFunc(recorded, func(f store.Folder) bool {
			return !f.Unregistered && strings.HasPrefix(path, f.Location+"/")
		}) {
			folders = append(folders, &candidate{importedTable: t, path: path})
		}
	}
	return folders, nil
}

// foldersOf returns where a table keeps its files, none inside another.
// A folder that is named for its UUID is taken whole.
func foldersOf(t *iceberg.Table) (folders []string) {
	for _, location := range []string{
		t.Location, t.Properties[iceberg.DataPathProperty], t.Properties[iceberg.MetadataPathProperty],
	} {
		if location == "" {
			continue
		}
		folder := asFolder(location)
		for isNamedFor(parentOf(folder), t.UUID) {
			folder = parentOf(folder)
		}
		folders = append(folders, folder)
	}
	return outermost(folders)
}

// isNamedFor takes only a real UUID, since a metadata file may call its table anything.
func isNamedFor(folder, id string) bool {
	return strings.Contains(folder, id) && uuid.Validate(id) == nil
}

func asFolder(location string) string {
	canonical, _ := warehouse.Canonical(location)
	return strings.TrimSuffix(cmp.Or(canonical, location), "/") + "/"
}

// parentOf returns "" above the top.
func parentOf(folder string) string {
	return folder[:strings.LastIndex(strings.TrimSuffix(folder, "/"), "/")+1]
}
