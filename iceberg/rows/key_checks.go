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
	counted := map[listedAt]bool{}
	set, err := c.collectKeys(ctx, keySearch{in: in, names: key}, func(set *keySet, k keyedRows) {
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

// Unmatched finds the arrivals whose value in a column is neither null, nor in a column of another table. A nil other
// table has no values.
func (r *Reader) Unmatched(
	ctx context.Context, in Arrivals, column string, other *iceberg.Table, otherColumn string,
) (Finding, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	missing, err := c.keysMissingFrom(ctx, keySearch{in: in, names: []string{column}}, other, otherColumn)
	if err != nil {
		return Finding{}, err
	}
	return c.rowsWithKeys(ctx, keySearch{in: in, names: []string{column}, within: missing})
}

// Abandoned finds the rows of t whose value in a column is one that the column of another table lost, between two of
// its versions.
func (r *Reader) Abandoned(
	ctx context.Context, t *iceberg.Table, column string, before, after *iceberg.Table, otherColumn string,
) (Finding, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	departed := keySearch{in: Arrivals{From: after, To: before}, names: []string{otherColumn}}
	lost, err := c.keysMissingFrom(ctx, departed, after, otherColumn)
	if err != nil {
		return Finding{}, err
	}
	return c.rowsWithKeys(ctx, keySearch{in: Arrivals{To: t}, names: []string{column}, within: lost})
}

// keysMissingFrom returns the keys of a search that a column of t, which may be nil, does not hold.
func (c *call) keysMissingFrom(ctx context.Context, s keySearch, t *iceberg.Table, column string) (*keySet, error) {
	set, err := c.collectKeys(ctx, s, nil)
	if err != nil || t == nil {
		return set, err
	}
	holders := keySearch{in: Arrivals{To: t}, names: []string{column}, within: set}
	return set, c.readKeys(ctx, holders, func(_ context.Context, k keyedRows) error {
		for _, key := range k.keys {
			delete(set.counts, key)
		}
		return nil
	})
}
