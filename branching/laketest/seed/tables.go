//go:build conformance

package main

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/icebergtest"
	"github.com/icefork/icefork/spec"
)

const (
	tablesPerNamespace = 1000
	tablesPerCommit    = 250_000
	tablesWithFiles    = 1000
)

// table is one that has a metadata file. The others have only their entries.
type table struct{ Namespace, Name, UUID, Folder string }

// seedTables fills main, and returns the tables with files, which are spread evenly among the rest.
func seedTables(ctx context.Context, lake *branching.Lake, count int) (stored []table, err error) {
	main, err := ref.Parse(string(ref.Main))
	for first := 0; first < count && err == nil; first += tablesPerCommit {
		var added []table
		added, err = branching.Write(ctx, lake, main, spec.CommitOptions{},
			func(d *branching.Draft) (added []table, err error) {
				d.Message = "Seed tables"
				for i := first; i < min(first+tablesPerCommit, count); i++ {
					withFile := i%max(count/tablesWithFiles, 1) == 0
					t, err := putTable(ctx, lake, d, i, withFile)
					if err != nil {
						return nil, err
					}
					if withFile {
						added = append(added, t)
					}
				}
				return added, nil
			})
		stored = append(stored, added...)
	}
	return stored, err
}

func putTable(
	ctx context.Context, lake *branching.Lake, d *branching.Draft, i int, withFile bool,
) (t table, err error) {
	t = table{
		Namespace: fmt.Sprintf("team_%04d", i/tablesPerNamespace), Name: fmt.Sprintf("events_%07d", i),
		UUID: uuid.NewString(),
	}
	home := lake.Files().Warehouse().Root() + "/" + t.Namespace
	t.Folder = home + "/" + t.UUID + "/metadata"
	id := spec.Identifier{Namespace: spec.Namespace{t.Namespace}, Name: t.Name}
	if i%tablesPerNamespace == 0 {
		key, err := entry.NamespaceKey(id.Namespace)
		if err == nil {
			err = d.Put(ctx, key, &entry.Entry{Kind: spec.KindNamespace})
		}
		if err != nil {
			return t, err
		}
	}
	location := t.Folder + "/00000-" + t.UUID + ".metadata.json"
	if withFile {
		definition := icebergtest.Definition(2)
		definition.Location = home + "/" + t.Name + "-" + t.UUID
		definition.Properties[iceberg.MetadataPathProperty] = t.Folder
		metadata, err := iceberg.NewTable(definition, t.UUID, lake.Now())
		if err == nil {
			location, err = d.Batch.PutTable(metadata, "")
		}
		if err != nil {
			return t, err
		}
	}
	key, err := entry.Relations.Key(id)
	if err != nil {
		return t, err
	}
	return t, d.Put(ctx, key, &entry.Entry{
		Kind: spec.KindTable, UUID: t.UUID, MetadataLocation: location, Epochs: entry.Epochs{}.After(entry.NewDefinition),
	})
}
