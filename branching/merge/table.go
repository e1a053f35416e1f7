package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// tableMerger implements conflict.Tables: it reads what the decisions about a table need, and writes their result.
type tableMerger struct {
	// Package conflict does no I/O, and so has no context to pass on.
	ctx context.Context
	merger
}

// parallelTables is high because the work on a table is mostly waiting for storage.
const parallelTables = 64

// Each lets the calls that have begun run to their end, so that the error is that of the first index which fails.
func (t tableMerger) Each(count int, do func(i int) error) error {
	failures := make([]error, count)
	err := datafile.InParallel(t.ctx, count, parallelTables, func(_ context.Context, i int) error {
		failures[i] = do(i)
		return failures[i]
	})
	return cmp.Or(cmp.Or(failures...), err)
}

func (t tableMerger) Empty(e *entry.Entry) (*entry.Entry, error) {
	return t.batch.PutSchemaOnly(t.ctx, e, t.lake.Now())
}

func (t tableMerger) ShowSame(a, b *entry.Entry) (bool, error) {
	first, second, err := t.batch.TablesOf(t.ctx, a, b)
	return err == nil && first.ShowsSameAs(second), unlessBadFile(err)
}

func (t tableMerger) Merge(c conflict.TableCase) (conflict.Merged, error) {
	ctx, done := t.batch.Scope(t.ctx)
	defer done()
	t.ctx = ctx
	if c.IsSourceAlone() {
		return t.mergeSourceAlone(c)
	}
	v, err := t.readVersions(c.Sides)
	if err != nil {
		return conflict.Merged{}, asConflict(err)
	}
	merged, err := t.mergeVersions(c, v)
	isHidden := func(key entry.Key) bool { return !access.Of(ctx).Reads(key.Namespace()) }
	switch {
	case !isAboutTable(err):
		return merged, err
	case slices.ContainsFunc(c.Keys, isHidden):
		// The error may name columns or files. A conflict in a hidden table is refused without a word of it.
		return merged, &conflict.Cause{Reason: spec.ReasonBothChanged}
	}
	return merged, fmt.Errorf("%s: %w", c.Name, err)
}

// mergeSourceAlone changes as few of the target's files as it can. What cannot be combined is left to be copied.
func (t tableMerger) mergeSourceAlone(c conflict.TableCase) (conflict.Merged, error) {
	toCopy := conflict.Merged{Entry: c.Source, IsSources: true}
	if t.settings.forBase || !c.HasComparableRows() {
		return toCopy, nil
	}
	v, err := t.readVersions(c.Sides)
	if err != nil {
		return toCopy, unlessBadFile(err)
	}
	merged, err := combiner{tableMerger: t, c: c, v: v, choice: conflict.ChooseTable(c, conflict.Strategy{})}.combine()
	if _, isConflict := errors.AsType[*conflict.Cause](
		err,
	); isConflict || isAboutTable(err) ||
		errors.Is(err, errNeedsCopy) {
		return toCopy, nil
	}
	return merged, err
}

func isAboutTable(err error) bool {
	return errors.Is(err, fault.BadRequest) || errors.Is(err, fault.TooLarge)
}

func (t tableMerger) mergeVersions(c conflict.TableCase, v conflict.Versions) (conflict.Merged, error) {
	strategy, err := t.strategyFor(c, v.Target)
	if err != nil {
		return conflict.Merged{}, err
	}
	if p, found := t.prepared[c.Target.UUID]; found && c.HasComparableRows() {
		return t.takePrepared(p, c, v, strategy)
	}
	if !strategy.Allows(c, v) {
		return conflict.Merged{}, &conflict.Cause{
			Reason: spec.ReasonBothChanged, TryGranularity: t.finerGranularity(c, v, strategy),
		}
	}
	if c.Picking {
		if err := conflict.CheckPick(v); err != nil {
			return conflict.Merged{}, err
		}
	}
	choice := conflict.ChooseTable(c, strategy)
	merged, err := combiner{tableMerger: t, c: c, v: v, choice: choice}.combine()
	if cause, isConflict := errors.AsType[*conflict.Cause](err); isConflict && cause.Count == 0 && !choice.Strategy.ByRow {
		cause.TryGranularity = t.finerGranularity(c, v, strategy)
	}
	return merged, err
}

func (t tableMerger) readVersions(s conflict.Sides) (v conflict.Versions, err error) {
	if v.Base, err = t.batch.TableOf(t.ctx, s.Base); err != nil {
		return v, err
	}
	v.Source, v.Target, err = t.batch.TablesOf(t.ctx, s.Source, s.Target)
	return v, err
}

// asConflict turns a bad file into a conflict, which a resolution can get past.
func asConflict(err error) error {
	if tableio.IsBadFile(err) {
		return &conflict.Cause{Reason: spec.ReasonBothChanged, Detail: "its files cannot be compared: " + err.Error()}
	}
	return err
}
