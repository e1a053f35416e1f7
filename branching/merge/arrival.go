package merge

import (
	"errors"

	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
)

// asItArrived returns the source's table with only the history that it had when it was imported or registered. It has
// none if it was created in the lake, or if GC has collected the commit that would tell.
func (t tableMerger) asItArrived(e *entry.Entry, table *iceberg.Table) (*iceberg.Table, error) {
	none := &iceberg.Table{}
	if len(table.Snapshots) == 0 {
		return table.WithHistoryOf(none), nil
	}
	first, err := t.firstVersion(t.sourceHead, e)
	switch {
	case err == nil && first.HasEarlierVersions():
		return table.WithHistoryOf(first), nil
	case err == nil || errors.Is(err, errNoCommitHistory) || tableio.IsBadFile(err):
		return table.WithHistoryOf(none), nil
	}
	return nil, err
}

// firstVersion returns a table of a commit as the commit that brought it into the lake has it.
func (t tableMerger) firstVersion(c *store.Commit, e *entry.Entry) (*iceberg.Table, error) {
	// A table may have been dropped and registered again. Only among commits of one definition is there no such gap.
	hasDefinition := func(c *store.Commit) (bool, error) {
		then, err := t.entryAt(c, e.UUID)
		if errors.Is(err, errNoCommitHistory) {
			return false, nil
		}
		return then != nil && then.Definition == e.Definition, err
	}
	first, err := history.OldestThroughMerges(t.ctx, t.lake.Store(), c, hasDefinition)
	if err != nil {
		return nil, err
	}
	before, after, err := t.entriesAround(first, e.UUID)
	switch {
	case err != nil:
		return nil, err
	case after == nil:
		return nil, errNoCommitHistory
	case before == nil:
		return t.batch.TableOf(t.ctx, after)
	}
	parent, err := t.lake.Store().Commit(t.ctx, first.ParentID)
	if err != nil {
		return nil, err
	}
	return t.firstVersion(parent, before)
}
