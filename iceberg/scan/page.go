package scan

import (
	"context"
	"iter"
	"slices"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
)

const (
	// Every task repeats the filter, so a long one makes for short pages.
	maxResidualBytes = 8 << 20
	// maxPageReads ends a page that has read this many manifests and lists, however few files it found.
	maxPageReads = 256
)

// Task is a data file with the delete files that apply to it.
type Task struct {
	File    *manifest.Entry
	Deletes []*manifest.Entry
}

// Page is one part of a plan's tasks.
type Page struct {
	plan  *Plan
	tasks []*Task
	// rest is nil on the last page.
	rest *state
}

// Page plans up to size data files. It reads the data manifests from its own
// position on, and the delete manifests that can bear on the files that it found.
func (p *Plan) Page(ctx context.Context, files *tableio.Files, size int) (*Page, error) {
	page := &Page{plan: p}
	next, err := page.findFiles(ctx, files, max(1, min(size, maxResidualBytes/(1+len(p.state.Filter)))))
	if err != nil {
		return nil, err
	}
	if next != nil {
		page.rest = new(p.state)
		page.rest.Next = *next
	}
	// An append has no deletes, and later ones are no part of an incremental scan.
	if len(page.tasks) > 0 && !p.isIncremental() {
		if err := p.attachDeletes(ctx, files, page.tasks); err != nil {
			return nil, err
		}
	}
	page.stopAtRowsWanted()
	return page, nil
}

// AllTasks yields the plan's tasks, and plans size of them at a time. An error ends the sequence.
func (p *Plan) AllTasks(ctx context.Context, files *tableio.Files, size int) iter.Seq2[[]*Task, error] {
	return func(yield func([]*Task, error) bool) {
		for rest := *p; ; {
			page, err := rest.Page(ctx, files, size)
			if err != nil {
				yield(nil, err)
				return
			}
			if !yield(page.tasks, nil) || page.rest == nil {
				return
			}
			rest.state = *page.rest
		}
	}
}

// findFiles fills the page, and returns where the next one starts, or nil.
func (page *Page) findFiles(ctx context.Context, files *tableio.Files, size int) (*position, error) {
	p, reads := page.plan, 0
	for at := p.state.Next; at.Snapshot < len(p.snapshots); at = (position{Snapshot: at.Snapshot + 1}) {
		if reads >= maxPageReads {
			return &at, nil
		}
		reads++
		snapshot := p.snapshots[at.Snapshot]
		manifests, err := files.LiveManifests(ctx, p.table, snapshot)
		if err != nil {
			return nil, err
		}
		var wanted []*manifest.Manifest
		var firstUnread *position
		for i := at.Manifest; i < len(manifests) && firstUnread == nil; i++ {
			switch {
			case !p.wantsManifest(snapshot, manifests[i]):
			case reads >= maxPageReads && i > at.Manifest:
				firstUnread = &position{Snapshot: at.Snapshot, Manifest: i}
			default:
				wanted, reads = append(wanted, manifests[i]), reads+1
			}
		}
		for e, err := range files.Entries(ctx, p.table, wanted, manifest.Everything) {
			if err != nil {
				return nil, err
			}
			wasPlanned := e.Manifest == manifests[at.Manifest] && int(e.Position) < at.File
			if wasPlanned || !e.IsLive() || !p.wantsFile(snapshot, e) {
				continue
			}
			if len(page.tasks) == size {
				return &position{at.Snapshot, slices.Index(manifests, e.Manifest), int(e.Position)}, nil
			}
			page.tasks = append(page.tasks, &Task{File: e})
		}
		if firstUnread != nil {
			return firstUnread, nil
		}
	}
	return nil, nil
}

// stopAtRowsWanted ends the plan once it is sure to give min-rows-requested.
// Under a filter or a delete, nothing says how many of a file's rows are left.
func (page *Page) stopAtRowsWanted() {
	s := page.plan.state
	if s.RowsWanted <= 0 || len(s.Filter) > 0 && string(s.Filter) != "true" {
		return
	}
	for i, t := range page.tasks {
		if len(t.Deletes) == 0 {
			s.RowsWanted -= max(0, t.File.Rows)
		}
		if s.RowsWanted <= 0 {
			page.tasks, page.rest = page.tasks[:i+1], nil
			return
		}
	}
	if page.rest != nil {
		page.rest.RowsWanted = s.RowsWanted
	}
}

// DataBytes sums the sizes of all the data files that the plan finds.
func (p *Plan) DataBytes(ctx context.Context, files *tableio.Files) (bytes int64, err error) {
	const pageSize = 10_000
	for rest := *p; ; {
		page := &Page{plan: &rest}
		next, err := page.findFiles(ctx, files, pageSize)
		for _, t := range page.tasks {
			bytes += t.File.Bytes
		}
		if next == nil || err != nil {
			return bytes, err
		}
		rest.state.Next = *next
	}
}
