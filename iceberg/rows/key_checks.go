package rows

import (
	"context"
	"maps"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
)

// listedAt tells apart the files of a snapshot, even one that it lists twice.
type listedAt struct {
	manifest string
	position int32
}

func placeOf(file *manifest.Entry) listedAt { return listedAt{file.Manifest.Path, file.Position} }

// Repeated finds the rows of To that share a key of the arrivals with another row. A key with a null is shared by none.
// Of the older files it reads only those whose bounds admit such a key.
func (r *Reader) Repeated(ctx context.Context, in Arrivals, key []string) (Finding, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	set, counted := newKeySet(len(key)), map[listedAt]bool{}
	err := c.collectKeys(ctx, set, keySearch{in: in, names: key}, func(k keyedRows) {
		if k.isNewFile {
			counted[placeOf(k.file.File)] = true
			set.count(k.keys)
		}
	})
	if err != nil {
		return Finding{}, err
	}
	whole := keySearch{in: Arrivals{To: in.To}, names: key, within: set}
	if in.From != nil {
		older := whole
		older.skips = func(file *manifest.Entry) bool { return counted[placeOf(file)] }
		err := c.readKeys(ctx, older, func(_ context.Context, k keyedRows) error {
			set.count(k.keys)
			return nil
		})
		if err != nil {
			return Finding{}, err
		}
	}
	maps.DeleteFunc(set.counts, func(_ Hash, count int32) bool { return count < 2 })
	return c.rowsWithKeys(ctx, whole)
}

// count counts those of the keys that the set has, up to two.
func (s *keySet) count(keys []Hash) {
	for _, key := range keys {
		if count, wanted := s.counts[key]; wanted && count < 2 {
			s.counts[key]++
		}
	}
}

// Referenced is the column of another table, in which values are looked up.
type Referenced struct {
	// After is nil for a table without values. Before is set if the table may have lost values since that version.
	Before, After *iceberg.Table
	Column        string
}

// Unmatched finds the rows of To whose value in a column is not in the referenced one, among the values that arrived
// and those that the other table lost. Null needs no match.
func (r *Reader) Unmatched(ctx context.Context, in Arrivals, column string, other Referenced) (Finding, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	own, theirs, doubtful := []string{column}, []string{other.Column}, newKeySet(1)
	if err := c.collectKeys(ctx, doubtful, keySearch{in: in, names: own}, func(keyedRows) {}); err != nil {
		return Finding{}, err
	}
	if other.Before != nil {
		departed := keySearch{in: Arrivals{From: other.After, To: other.Before}, names: theirs}
		// Any row may have a value that is lost.
		if err := c.collectKeys(ctx, doubtful, departed, func(keyedRows) { in.From = nil }); err != nil {
			return Finding{}, err
		}
	}
	if other.After != nil {
		holders := keySearch{in: Arrivals{To: other.After}, names: theirs, within: doubtful}
		if err := c.readKeys(ctx, holders, doubtful.remove); err != nil {
			return Finding{}, err
		}
	}
	return c.rowsWithKeys(ctx, keySearch{in: in, names: own, within: doubtful})
}

func (s *keySet) remove(_ context.Context, k keyedRows) error {
	for _, key := range k.keys {
		delete(s.counts, key)
	}
	return nil
}
