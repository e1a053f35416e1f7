package rules

import (
	"cmp"
	"encoding/json"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
)

// statistics aggregates the statistics of one column over all data files.
type statistics struct {
	iceberg.Column
	nulls  int64
	hasNaN bool
	// withoutNullCount is the first file that does not count the column's nulls.
	withoutNullCount string
	min, max         limitCheck
}

func newStatistics(c iceberg.Column, want spec.ColumnContract) *statistics {
	return &statistics{Column: c, min: newLimitCheck(c, want.Min, -1), max: newLimitCheck(c, want.Max, +1)}
}

func (s *statistics) add(e *manifest.Entry) {
	if !e.IsData() || e.Rows == 0 {
		return
	}
	c := e.Column(s.ID)
	s.nulls += max(0, c.Nulls)
	s.hasNaN = s.hasNaN || c.NaNs > 0
	if c.Nulls < 0 {
		s.withoutNullCount = cmp.Or(s.withoutNullCount, e.Path)
	}
	if allNull := c.Nulls == c.Values && c.Nulls >= max(1, e.Rows); !allNull {
		s.min.add(e.Path, c.Lower)
		s.max.add(e.Path, c.Upper)
	}
}

// limitCheck looks for a file whose bound lies on the wrong side of a limit, or is missing.
type limitCheck struct {
	literal   json.RawMessage
	limit     *value.Limit
	err       error
	wrongSide int

	// failedIn is the first such file, and bound is its bound, if it has one.
	failedIn string
	bound    any
}

func newLimitCheck(c iceberg.Column, literal json.RawMessage, wrongSide int) limitCheck {
	limit, err := limitOf(c.Type, literal)
	return limitCheck{literal: literal, limit: limit, err: err, wrongSide: wrongSide}
}

func (l *limitCheck) add(path string, stored []byte) {
	if l.limit == nil || l.err != nil || l.failedIn != "" {
		return
	}
	if order, bound, known := l.limit.Place(stored); !known || order == l.wrongSide {
		l.failedIn, l.bound = path, bound
	}
}
