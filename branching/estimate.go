package branching

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// EstimateBranch returns the cost that CreateBranch would answer with, and creates nothing.
func (l *Lake) EstimateBranch(ctx context.Context, request spec.CreateBranchRequest) (cost spec.BranchCost, err error) {
	from, err := l.ResolveReadable(ctx, "from", request.From)
	if err != nil {
		return cost, err
	}
	cost.ProjectedDeltaBytes, err = l.estimateBytes(ctx, l.VisibleState(ctx, from.Commit), request.WritePlan)
	if err != nil || request.SchemaOnly {
		return cost, err
	}
	if access.Of(ctx).ReadsAll() {
		cost.PinnedBytes = from.Commit.DataBytes
	} else {
		// No branch has the empty name.
		cost.PinnedBytes, err = l.readableBytes(ctx, "", from.Commit)
	}
	return cost, err
}

// maxProjectedBytes is far above any lake, and keeps sums from overflowing.
const maxProjectedBytes = 1 << 62

// estimateBytes estimates the bytes that a write plan would add. Nothing that a branch
// replaces is freed, since its upstream still has it, so only what is written counts.
func (l *Lake) estimateBytes(ctx context.Context, from state.State, plan []spec.PlannedWrite) (int64, error) {
	const maxWrites = 1000
	if len(plan) > maxWrites {
		return 0, fault.BadRequest.Errorf("a write-plan has at most %d writes", maxWrites)
	}
	var total float64
	for i, write := range plan {
		bytes, err := l.estimateWrite(ctx, from, write)
		if err != nil {
			return 0, fmt.Errorf("write-plan[%d]: %w", i, err)
		}
		total += bytes
	}
	return int64(math.Round(min(total, maxProjectedBytes))), nil
}

func checkPlannedWrite(w spec.PlannedWrite) error {
	sizes := slices.DeleteFunc([]bool{w.Bytes != nil, w.Rows != nil, w.Fraction != nil, w.Filter != nil},
		func(given bool) bool { return !given })
	switch {
	case !slices.Contains([]string{"append", "overwrite", "delete", "compact"}, w.Operation):
		return fmt.Errorf("operation is append, overwrite, delete or compact, not %.40q", w.Operation)
	case len(sizes) > 1:
		return errors.New("a write is sized by one of bytes, rows, fraction and filter")
	case w.Bytes != nil && *w.Bytes < 0, w.Rows != nil && *w.Rows < 0, w.Fraction != nil && *w.Fraction < 0:
		return errors.New("a size cannot be negative")
	case w.Fraction != nil && *w.Fraction > 1 && (w.Operation == "delete" || w.Operation == "compact"):
		return fmt.Errorf("the fraction of a %s is at most 1", w.Operation)
	}
	return nil
}

func (l *Lake) estimateWrite(ctx context.Context, from state.State, w spec.PlannedWrite) (float64, error) {
	if string(w.Filter) == "null" {
		w.Filter = nil
	}
	key, err := entry.Relations.Key(w.Table)
	if err = errors.Join(err, checkPlannedWrite(w)); err != nil {
		return 0, fault.BadRequest.Errorf("%w", err)
	}
	if w.Bytes != nil {
		return float64(*w.Bytes), nil
	}
	e, err := from.Get(ctx, key)
	switch {
	case err != nil:
		return 0, err
	case !e.IsTable():
		return 0, fault.NoSuchTable.Errorf("Table does not exist: %s; size the writes to a new table in bytes", key)
	case w.Operation == "delete" && w.Rows == nil && w.Filter == nil && (w.Fraction == nil || *w.Fraction == 1):
		return 0, nil
	}
	table, err := l.files.TableOf(ctx, e)
	if err != nil {
		return 0, err
	}
	if w.Filter != nil {
		return l.bytesMatching(ctx, table, w)
	}
	// A deleted row still takes its room, so the size of a row goes by the files' records.
	stored, err := l.files.Totals(ctx, table)
	switch {
	case err != nil:
		return 0, err
	case w.Rows != nil && stored.Rows == 0 && *w.Rows > 0:
		return 0, fault.BadRequest.Errorf("%s has no rows to tell their size by; give bytes", key)
	case w.Rows != nil:
		return float64(*w.Rows) * float64(stored.Bytes) / float64(max(1, stored.Rows)), nil
	case w.Fraction != nil:
		return *w.Fraction * float64(stored.Bytes), nil
	}
	return float64(stored.Bytes), nil
}

// bytesMatching sums the data files that a write with a filter would write again.
func (l *Lake) bytesMatching(ctx context.Context, table *iceberg.Table, w spec.PlannedWrite) (float64, error) {
	filter := w.Filter
	if w.Operation == "delete" {
		// A file that matches as a whole is just dropped. Only one that may also hold other rows is written again.
		filter = fmt.Appendf(nil, `{"type":"and","left":%s,"right":{"type":"not","child":%[1]s}}`, filter)
	}
	plan, err := scan.New(table, "", scan.Request{Filter: filter})
	if err != nil {
		return 0, err
	}
	bytes, err := plan.DataBytes(ctx, l.files)
	return float64(bytes), err
}
