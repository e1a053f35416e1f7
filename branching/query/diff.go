package query

import (
	"cmp"
	"context"
	"errors"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/diff"
	"github.com/icefork/icefork/branching/merge"
	"github.com/icefork/icefork/branching/state"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/conflict"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// comparedStates are the two states of a diff, as far as the caller may see them.
type comparedStates struct {
	from, to state.State
	fromHash string
	// fromMergeBase is set if from is the merge base of the two refs.
	fromMergeBase bool
	// mergeBases is set if there are several.
	mergeBases []string
	// first is the first ref itself. Where several merge bases disagree, it is all there is to compare with.
	first state.State
	// files can read the tables of both states.
	files *tableio.Files
}

func (s *Service) statesToCompare(
	ctx context.Context, commits []*store.Commit, mergeBase bool,
) (comparedStates, error) {
	if err := s.lake.CheckNotCollected(ctx, commits[:2]...); err != nil {
		return comparedStates{}, err
	}
	first := s.lake.VisibleState(ctx, commits[0])
	c := comparedStates{
		from: first, to: s.lake.VisibleState(ctx, commits[1]), fromHash: commits[0].Hash.String(),
		first: first, files: s.lake.Files(), fromMergeBase: mergeBase,
	}
	if !mergeBase {
		return c, nil
	}
	base, err := merge.BaseOf(ctx, s.lake, commits[1], commits[0])
	if err != nil {
		return comparedStates{}, err
	}
	c.from, c.fromHash, c.files = base.State.VisibleTo(access.Of(ctx)), base.Commits[0].Hash.String(), base.Files
	if len(base.Commits) > 1 {
		for _, commit := range base.Commits {
			c.mergeBases = append(c.mergeBases, commit.Hash.String())
		}
	}
	return c, nil
}

// Diff lists the changes that lead from one ref to another, in order of name.
func (s *Service) Diff(ctx context.Context, query spec.DiffQuery, page spec.Page) (spec.Diff, error) {
	commits, after, err := s.lake.StartOfPage(ctx, page, query.From, query.To)
	if err != nil {
		return spec.Diff{}, err
	}
	states, err := s.statesToCompare(ctx, commits, query.MergeBase)
	if err != nil {
		return spec.Diff{}, err
	}
	result := spec.Diff{
		From: states.fromHash, To: commits[1].Hash.String(), MergeBases: states.mergeBases, Changes: []spec.Change{},
	}
	size := branching.PageSize(page, defaultPageSize)
	for at, err := range states.from.Diff(ctx, states.to, after) {
		if err != nil {
			return result, err
		}
		if conflict.IsUndecided(at.Before) {
			if at.Before, err = states.first.Get(ctx, at.Key); err != nil {
				return result, err
			}
		}
		changes, err := states.changesAt(ctx, at)
		if err != nil {
			return result, err
		}
		if len(changes) > 0 && len(result.Changes) > 0 && len(result.Changes)+len(changes) > size {
			result.NextPageToken = branching.PageToken(after, commits...)
			break
		}
		result.Changes, after = append(result.Changes, changes...), at.Key
	}
	return result, nil
}

// asCompared returns two versions of a table, either of which may be nil. From the merge base it reads them as a merge
// does: a table that was emptied for a schema-only branch stands for its original, until the branch writes to it.
func (c comparedStates) asCompared(before, after *entry.Entry) (_, _ *entry.Entry) {
	if !c.fromMergeBase || after == nil {
		return before, after
	}
	after = cmp.Or(after.Original, after)
	if before != nil && !after.SchemaOnly {
		before = cmp.Or(before.Original, before)
	}
	return before, after
}

// changesAt returns the changes at one key that a reader would notice, with their details.
func (c comparedStates) changesAt(ctx context.Context, at state.Change) (changes []spec.Change, _ error) {
	found, err := diff.ChangesAt(ctx, c.from, c.to, at)
	if err != nil {
		return nil, err
	}
	for _, change := range found {
		change.Before, change.After = c.asCompared(change.Before, change.After)
		if err := change.AddDetails(ctx, c.files); err != nil {
			return nil, err
		}
		if !change.IsOnlyHistory() {
			changes = append(changes, change.Change)
		}
	}
	return changes, nil
}

// DiffDefinitions returns the changes to the columns and definitions of some tables, by their dotted names. It reads
// no manifest, and leaves out a table that either state lacks or cannot read.
func (s *Service) DiffDefinitions(
	ctx context.Context, query spec.DiffQuery, tables []string,
) (map[string]spec.TableDetails, error) {
	commits, _, err := s.lake.StartOfPage(ctx, spec.Page{}, query.From, query.To)
	if err != nil {
		return nil, err
	}
	states, err := s.statesToCompare(ctx, commits, query.MergeBase)
	if err != nil {
		return nil, err
	}
	changed := map[string]spec.TableDetails{}
	for _, name := range tables {
		before, after, err := states.tableNamed(ctx, name)
		if errors.Is(err, fault.NoSuchTable) || err == nil && (!before.IsTable() || !after.IsTable()) {
			continue
		}
		if err != nil {
			return nil, err
		}
		old, current, err := states.files.TablesOf(ctx, before, after)
		if tableio.IsBadFile(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		var details spec.TableDetails
		details.Columns, details.Definition = diff.CompareDefinitions(old, current)
		changed[name] = details
	}
	return changed, nil
}
