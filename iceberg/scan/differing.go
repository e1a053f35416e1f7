package scan

import (
	"context"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

// DifferingFrom returns, as one page, the plan's files that another version of its table lacks or has with other
// deletes. The rows of all other files are the same in both versions, so an engine can compare the two by these alone.
func (p *Plan) DifferingFrom(ctx context.Context, files *tableio.Files, other *iceberg.Table) (*Page, error) {
	if p.isIncremental() || len(p.snapshots) > 0 && p.snapshots[0] != p.table.Current() {
		return nil, fault.BadRequest.Errorf("only a table's current snapshot can be compared with another ref")
	}
	// A filter also drops delete files, and must not decide which files count as the same.
	before, err := New(other, "", Request{})
	if err != nil {
		return nil, err
	}
	after, err := New(p.table, "", Request{})
	if err != nil {
		return nil, err
	}
	ctx, done := files.Scope(ctx)
	defer done()
	changes, err := Changes(ctx, files, before, after)
	if err != nil {
		return nil, err
	}
	page := &Page{plan: p}
	for _, change := range changes {
		if change.After != nil && p.wantsFile(p.snapshots[0], change.After.File) {
			page.tasks = append(page.tasks, change.After)
		}
	}
	return page, nil
}
