package rules

import "github.com/icefork/icefork/iceberg"

// statistics are what one data file tells of one column.
type statistics struct {
	path                         string
	nulls                        int64
	countsNulls, allNull, hasNaN bool
	lower, upper                 []byte
}

// statisticsOf returns, by column id, the statistics of each data file that has rows.
// It asks a file for each kind once, as iceberg-go copies those of all columns on every call.
func statisticsOf(files []*iceberg.File, ids []int) map[int][]statistics {
	byColumn := map[int][]statistics{}
	for _, f := range files {
		if len(ids) == 0 || !f.IsData() || f.Count() == 0 {
			continue
		}
		values, nulls, nans, lower, upper := f.ValueCounts(), f.NullValueCounts(), f.NaNValueCounts(), f.LowerBoundValues(), f.UpperBoundValues()
		for _, id := range ids {
			s := statistics{path: f.FilePath(), hasNaN: nans[id] > 0, lower: lower[id], upper: upper[id]}
			if count, known := nulls[id]; known && count >= 0 {
				s.nulls, s.countsNulls, s.allNull = count, true, count == values[id] && count >= max(1, f.Count())
			}
			byColumn[id] = append(byColumn[id], s)
		}
	}
	return byColumn
}
