package retention

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const maxNamedGarbage = 100_000

// adoption is one look at the folders of imported tables.
type adoption struct {
	*Keeper
	graph      *graph
	neighbours *neighbours
	// young is the time from which a file is too young to delete.
	young   time.Time
	folders []*candidate
}

// candidate is a folder of an imported table. Its path ends in a slash.
type candidate struct {
	*importedTable
	path    string
	refusal string
	garbage []warehouse.Object
	// later holds the table's metadata files that are newer than the imported one.
	later []metadataFile
}

// Adopt lists what GC would delete in the folders of imported tables. It hands
// them to GC only if the request confirms the very listing that it comes to again.
func (k *Keeper) Adopt(ctx context.Context, request spec.AdoptRequest) (spec.Adoption, error) {
	if err := access.Of(ctx).Administer("hand folders to GC"); err != nil {
		return spec.Adoption{}, err
	}
	return branching.Idempotent(ctx, k.lake, func(record branching.Recorder[spec.Adoption]) (spec.Adoption, error) {
		a := &adoption{
			Keeper: k, graph: k.newGraph(), young: youngSince(k.lake.Now(), orDefault(request.MinFileAge, DefaultMinFileAge)),
		}
		if err := a.survey(ctx, request); err != nil {
			return spec.Adoption{}, err
		}
		result := a.result()
		if request.Confirm == "" {
			return result, nil
		}
		if request.Confirm != result.Token {
			return spec.Adoption{}, fault.GCRefused.Errorf(
				"nothing was adopted: the folders or their files are not those of the listing %.40q. List them again",
				request.Confirm)
		}
		result.Adopted = true
		return result, k.lake.Store().Write(ctx, func(tx *store.Tx) error {
			// A collection that marked before these tables were imported would take all their files for garbage.
			err := CheckNotDeleting(ctx, k.lake, tx.Reader)
			for _, folder := range a.folders {
				if err == nil && folder.refusal == "" {
					err = tx.AddFolder(folder.location(), folder.UUID)
				}
			}
			if err != nil {
				return err
			}
			return record(tx, result)
		})
	})
}

func (a *adoption) survey(ctx context.Context, request spec.AdoptRequest) (err error) {
	if a.folders, err = a.candidates(ctx, request); err != nil || len(a.folders) == 0 {
		return err
	}
	if a.neighbours, err = a.recordedNeighbours(ctx); err != nil {
		return err
	}
	a.graph.onTable = func(t *iceberg.Table) { a.neighbours.add(t.UUID, foldersOf(t)...) }
	kept, err := a.findRoots(ctx, a.lake.Store().Reader, a.lake.Now(),
		orDefault(request.RetainHistory, DefaultRetainHistory))
	if err != nil {
		return err
	}
	marked, err := a.graph.mark(ctx, kept)
	if err != nil {
		return fmt.Errorf("what GC would delete is unknown: %w", err)
	}
	a.graph.onTable = nil
	for _, folder := range a.folders {
		if folder.refusal, err = a.inspect(ctx, folder, marked); err != nil {
			return err
		}
	}

	// Older commits, and those that have landed meanwhile, explain some files that are not kept.
	all, err := a.findRoots(ctx, a.lake.Store().Reader, a.lake.Now(), math.MaxInt64)
	if err == nil {
		_, err = a.graph.addRoots(ctx, all)
	}
	a.refuseTablesStillInUse(all.horizon)
	return err
}

// refuseTablesStillInUse finds the tables that another catalog has written to since their import.
// GC would delete those writes.
func (a *adoption) refuseTablesStillInUse(horizon int64) {
	evidence := map[*importedTable]string{}
	for _, folder := range a.folders {
		for _, file := range folder.later {
			if _, known := a.graph.file(file.location); !known && !folder.mayHaveWritten(file, horizon) &&
				!a.isEarlierAttempt(folder, file) {
				evidence[folder.importedTable] = file.location
			}
		}
	}
	for _, folder := range a.folders {
		if file := evidence[folder.importedTable]; file != "" && folder.refusal == "" {
			folder.refusal = fmt.Sprintf("another catalog has written to the table since its import: import it again or, if "+
				"no catalog uses %s, remove that file", file)
		}
	}
}

// isEarlierAttempt reports whether a file is left from a commit that was redone, as the first after each GC is.
// Its snapshot is then one that was committed here since the import, which the source cannot have.
func (a *adoption) isEarlierAttempt(folder *candidate, file metadataFile) bool {
	_, known := a.graph.file(file.manifestList)
	return known && file.manifestList != "" && file.snapshotMS > folder.SourceMS
}

func (a *adoption) result() spec.Adoption {
	result, token, named := spec.Adoption{Folders: []spec.AdoptionFolder{}}, sha256.New(), 0
	for _, folder := range a.folders {
		listed := spec.AdoptionFolder{Location: folder.location(), Table: folder.name, Refusal: folder.refusal}
		if folder.refusal != "" {
			result.Folders = append(result.Folders, listed)
			continue
		}
		_, _ = fmt.Fprintf(token, "%q %q\n", folder.UUID, folder.path) // a hash cannot fail
		slices.SortFunc(folder.garbage, func(x, y warehouse.Object) int { return cmp.Compare(x.Location, y.Location) })
		for _, o := range folder.garbage {
			young := !o.Modified.Before(a.young)
			listed.Files, listed.Bytes = listed.Files+1, listed.Bytes+o.Bytes
			if named++; named <= maxNamedGarbage {
				listed.Garbage = append(listed.Garbage, spec.GarbageFile{Location: o.Location, Bytes: o.Bytes, Young: young})
			}
			// Writes under way and history that runs out would otherwise keep a busy lake from ever giving one token twice.
			if _, known := a.graph.file(o.Location); !known && (!young || !folder.writesTo(o.Location)) {
				_, _ = fmt.Fprintf(token, "%q\n", o.Location)
			}
		}
		result.Folders = append(result.Folders, listed)
	}
	result.Token = fmt.Sprintf("%.8x", token.Sum(nil))
	return result
}
