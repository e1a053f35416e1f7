package gc

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/retention/reach"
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
	// dataFolder and metadataFolder receive the writes that are made through this catalog.
	dataFolder, metadataFolder string
}

func (t *importedTable) writesTo(location string) bool {
	return strings.HasPrefix(location, t.dataFolder) || strings.HasPrefix(location, t.metadataFolder)
}

// mayHaveWritten reports whether a metadata file that no commit has may have been written by this catalog. In a
// folder that the source catalog writes to as well, that holds only for a file from before the horizon.
func (t *importedTable) mayHaveWritten(file metadataFile, horizon int64) bool {
	return strings.HasPrefix(file.location, t.metadataFolder) &&
		(!strings.HasPrefix(t.Source, t.metadataFolder) || file.updatedMS*1000 < horizon)
}

func (f *candidate) location() string { return strings.TrimSuffix(f.path, "/") }

// candidates returns the folders of the selected imported tables that GC does not sweep yet.
func (c *Collector) candidates(ctx context.Context, request spec.AdoptRequest) (folders []*candidate, err error) {
	at, err := ref.Parse(cmp.Or(request.Branch, string(ref.Main)))
	if err != nil {
		return nil, err
	}
	state, err := c.lake.At(ctx, at)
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
		own, err := c.candidatesOf(ctx, item)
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

// covers reports whether only names the table id, or a namespace that contains it.
func covers(only, id spec.Identifier) bool {
	if only.Name != "" {
		return only.Name == id.Name && slices.Equal(only.Namespace, id.Namespace)
	}
	return strings.HasPrefix(entry.Beneath(id.Namespace), entry.Beneath(only.Namespace))
}

func (c *Collector) candidatesOf(ctx context.Context, item entry.Item) (folders []*candidate, err error) {
	imports, err := c.lake.Store().ImportsOf(ctx, item.UUID)
	if err != nil || len(imports) == 0 {
		return nil, err
	}
	recorded, err := c.lake.Store().FoldersOf(ctx, item.UUID)
	if err != nil {
		return nil, err
	}
	table, err := c.lake.Files().Table(ctx, item.MetadataLocation)
	if err != nil {
		return nil, err
	}
	// The last import may have been on another branch, or in a run that failed.
	origin := slices.IndexFunc(imports, func(i store.Import) bool { return i.Definition == int64(item.Definition) })
	if origin < 0 {
		origin = len(imports) - 1
	}
	dataFolder := cmp.Or(table.Properties[iceberg.DataPathProperty], strings.TrimRight(table.Location, "/")+"/data")
	t := &importedTable{
		Import:         imports[origin],
		name:           item.Key.Identifier(),
		dataFolder:     asFolder(dataFolder),
		metadataFolder: asFolder(table.MetadataFolder()),
	}
	for _, path := range foldersOf(table) {
		swept := slices.ContainsFunc(recorded, func(f store.Folder) bool {
			return !f.Unregistered && strings.HasPrefix(path, f.Location+"/")
		})
		if !swept {
			folders = append(folders, &candidate{importedTable: t, path: path})
		}
	}
	return folders, nil
}

// foldersOf returns where a table keeps its files, none inside another.
// A folder that is named for its UUID is taken whole.
func foldersOf(t *iceberg.Table) (folders []string) {
	locations := []string{
		t.Location, t.Properties[iceberg.FormerLocationProperty],
		t.Properties[iceberg.DataPathProperty], t.Properties[iceberg.MetadataPathProperty],
	}
	for _, location := range locations {
		if location == "" {
			continue
		}
		folder := asFolder(location)
		for isNamedFor(parentOf(folder), t.UUID) {
			folder = parentOf(folder)
		}
		folders = append(folders, folder)
	}
	return reach.Outermost(folders)
}

// isNamedFor accepts only a valid UUID, since a metadata file may call its table anything.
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
