package query

import (
	"context"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/rows"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// Rows returns the first rows of a table that pass a filter. A limit of 0 is the default.
func (s *Service) Rows(ctx context.Context, query spec.RowsQuery, limit int) (spec.Rows, error) {
	at, err := s.lake.Resolve(ctx, query.Ref)
	if err != nil {
		return spec.Rows{}, err
	}
	if err := s.lake.CheckNotCollected(ctx, at.Commit); err != nil {
		return spec.Rows{}, err
	}
	key, err := tableKey(query.Table)
	if err != nil {
		return spec.Rows{}, err
	}
	e, err := s.lake.VisibleState(ctx, at.Commit).Get(ctx, key)
	if err != nil {
		return spec.Rows{}, err
	}
	if !e.IsTable() {
		return spec.Rows{}, noSuchTable(key)
	}
	table, err := s.lake.Files().TableOf(ctx, e)
	if err != nil {
		return spec.Rows{}, err
	}
	limit = branching.PageSize(spec.Page{Size: limit}, defaultPageSize)
	return rows.NewReader(s.lake.Files(), s.lake.RowWorkLimit).Preview(ctx, table, query.Filter, limit)
}

func tableKey(dotted string) (entry.Key, error) {
	parts, err := spec.SplitName(dotted)
	if err != nil || len(parts) < 2 {
		return "", fault.BadRequest.Errorf("table is a name such as sales.orders, not %.200q", dotted)
	}
	return entry.Relations.Key(spec.Identifier{Namespace: parts[:len(parts)-1], Name: parts[len(parts)-1]})
}

// noSuchTable is also the answer for a table that the caller may not read.
func noSuchTable(key entry.Key) error {
	return fault.NoSuchTable.Errorf("Table does not exist: %s", key)
}
