package rows

import (
	"context"
	"slices"
	"sync"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/value"
)

// keyedRows is the arrivals in one batch that have no null in the key.
type keyedRows struct {
	arrived
	columns []*datafile.Vector
	// keys has a hash for each of the rows. It depends on the values alone, so that tables can be compared.
	keys []Hash
}

func (k keyedRows) valuesOf(row int) []value.Value {
	values := make([]value.Value, len(k.columns))
	for i, column := range k.columns {
		values[i] = column.Value(row)
	}
	return values
}

// keySearch names the columns to read from some rows.
type keySearch struct {
	in    Arrivals
	names []string
	// within, if set, skips the files that cannot hold one of its keys.
	within *keySet
	// skips, if set, skips further files.
	skips func(*manifest.Entry) bool
}

// readKeys calls visit for one batch at a time.
func (c *call) readKeys(ctx context.Context, s keySearch, visit func(context.Context, keyedRows) error) error {
	if s.within != nil && len(s.within.counts) == 0 {
		return nil
	}
	v, err := c.wholeVersion(s.in.To)
	if err != nil {
		return err
	}
	if err := v.setKey(s.names); err != nil {
		return err
	}
	for i, f := range v.key {
		f.Seed = datafile.HashWord(uint64(i), c.seed).Lo
	}
	columns := v.keyColumns()
	var mu sync.Mutex
	reader := arrivalReader{call: c, version: v, from: s.in.From}
	reader.fieldsOf = func(file *manifest.Entry) []*datafile.Field {
		if s.skips != nil && s.skips(file) || s.within != nil && !s.within.bounds.MayBeIn(columns, file) {
			return nil
		}
		return v.key
	}
	reader.visit = func(ctx context.Context, a arrived) (err error) {
		k := keyedRows{arrived: a}
		if k.columns, err = a.batch.Vectors(v.key); err != nil {
			return err
		}
		for _, column := range k.columns {
			k.rows = slices.DeleteFunc(k.rows, column.Null)
		}
		if k.keys, err = a.batch.Hashes(v.key, k.rows); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		return visit(ctx, k)
	}
	return reader.read(ctx)
}

// keySet holds some keys, each with a count of rows.
type keySet struct {
	counts map[Hash]int32
	// bounds covers every key that the set has ever had.
	bounds *scan.Bounds
}

const bytesPerSetKey = 48

func newKeySet(columns int) *keySet { return &keySet{map[Hash]int32{}, scan.NewBounds(columns)} }

// collectKeys adds the keys of some rows to a set. It calls visit once a batch's keys are there.
func (c *call) collectKeys(ctx context.Context, set *keySet, s keySearch, visit func(keyedRows)) error {
	// A few keys skip more files by their values. For many, the bounds of their files are about as good, and cheaper.
	const fewKeys = 1 << 16
	return c.readKeys(ctx, s, func(ctx context.Context, k keyedRows) error {
		before := len(set.counts)
		if before >= fewKeys {
			set.bounds.AddFile(k.file.keyColumns(), k.file.File)
		}
		for i, key := range k.keys {
			if _, known := set.counts[key]; known {
				continue
			}
			set.counts[key] = 0
			if before < fewKeys {
				for index, column := range k.columns {
					set.bounds.AddValue(index, column.Type, column.Value(k.rows[i]))
				}
			}
		}
		visit(k)
		return c.Account.Take(ctx, int64(bytesPerSetKey*(len(set.counts)-before)))
	})
}

// rowsWithKeys finds the rows that have a key of the search's set.
func (c *call) rowsWithKeys(ctx context.Context, s keySearch) (Finding, error) {
	var f finder
	err := c.readKeys(ctx, s, func(_ context.Context, k keyedRows) error {
		for i, row := range k.rows {
			if _, wanted := s.within.counts[k.keys[i]]; wanted {
				f.add(k.location(row), k.valuesOf(row)...)
			}
		}
		return nil
	})
	if err != nil {
		return Finding{}, err
	}
	return f.finding(ctx, c.Reader), nil
}
