// Package query answers questions about the lake's history: commits, the log, diffs, rows, and how far two refs are
// apart. It writes nothing.
package query

import (
	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/iceberg/cached"
)

const defaultPageSize = 100

// Service answers the questions for one lake.
type Service struct {
	lake     *branching.Lake
	rowDiffs cached.Map[rowDiffKey, rowDiff]
}

// New returns the service for a lake.
func New(lake *branching.Lake) *Service { return &Service{lake, newRowDiffCache()} }
