package rows

import (
	"context"
	"slices"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/value"
)

// ValueTest is a test of each value of a column, which may be within a list or map.
type ValueTest struct {
	ColumnID int
	// Clears reports whether a file is known to pass, and so need not be read.
	Clears func(*manifest.Entry) bool
	// Passes is called in parallel.
	Passes func(value.Value) bool
}

// Failing finds, for each test, the arrivals that fail it. It reads each file once, and only in the columns whose tests
// do not clear it.
func (r *Reader) Failing(ctx context.Context, in Arrivals, tests []ValueTest) ([]Finding, error) {
	ctx, c, done := r.begin(ctx)
	defer done()
	v, err := c.wholeVersion(in.To)
	if err != nil {
		return nil, err
	}
	paths, finders := make([][]*datafile.Field, len(tests)), make([]finder, len(tests))
	for i, test := range tests {
		paths[i] = pathTo(v.columns, test.ColumnID)
	}
	reader := arrivalReader{call: c, version: v, from: in.From}
	reader.fieldsOf = func(file *manifest.Entry) (fields []*datafile.Field) {
		for i, test := range tests {
			if !test.Clears(file) && !slices.Contains(fields, paths[i][0]) {
				fields = append(fields, paths[i][0])
			}
		}
		return fields
	}
	reader.visit = func(_ context.Context, a arrived) error {
		for i, test := range tests {
			if test.Clears(a.file.File) {
				continue
			}
			column, err := a.batch.Vector(paths[i][0])
			if err != nil {
				return err
			}
			failureIn := firstFailure(column, paths[i][1:], test.Passes)
			for _, row := range a.rows {
				if v, fails := failureIn(row); fails {
					finders[i].add(a.location(row), v)
				}
			}
		}
		return nil
	}
	if err := reader.read(ctx); err != nil {
		return nil, err
	}
	findings := make([]Finding, len(tests))
	for i := range finders {
		findings[i] = finders[i].finding(ctx, r)
	}
	return findings, nil
}

// pathTo returns the fields that lead from a top-level column to the field with an id, or nil.
func pathTo(fields []*datafile.Field, id int) []*datafile.Field {
	for _, f := range fields {
		if rest := pathTo(f.Children, id); rest != nil || f.ID == id {
			return append([]*datafile.Field{f}, rest...)
		}
	}
	return nil
}

// firstFailure returns a function that finds a row's first value, at the end of a path, that does not pass. The field
// of a null struct is null, and a null list or map has no values.
func firstFailure(
	v *datafile.Vector, path []*datafile.Field, passes func(value.Value) bool,
) func(row int) (value.Value, bool) {
	switch {
	case len(path) == 0:
		return func(row int) (value.Value, bool) {
			own := v.Value(row)
			return own, !passes(own)
		}
	case v.Type.Family == "struct":
		return firstFailure(v.Member(path[0]), path[1:], passes)
	case v.Items == nil:
		return func(int) (value.Value, bool) { return nil, false }
	}
	failureIn := firstFailure(v.Items[slices.Index(v.Children, path[0])], path[1:], passes)
	return func(row int) (value.Value, bool) {
		if v.Null(row) {
			return nil, false
		}
		for at, end := v.Offsets(row); at < end; at++ {
			if item, fails := failureIn(int(at)); fails {
				return item, true
			}
		}
		return nil, false
	}
}

// Removed finds the rows that left a table and did not come again.
func (r *Reader) Removed(ctx context.Context, query Query) (Finding, error) {
	d, err := r.Delta(ctx, query)
	if err != nil {
		return Finding{}, err
	}
	var f finder
	for _, at := range d.Locate(d.Left) {
		f.add(at)
	}
	return f.finding(ctx, r), nil
}
