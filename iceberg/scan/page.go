package scan

import (
	"context"

	icebergo "github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/iceberg"
)

const (
	// Every task repeats the filter, so a long one makes for short pages.
	maxResidualBytes = 8 << 20
	// maxPageReads ends a page that has read this many manifests and lists, however few files it found.
	maxPageReads = 256
	// Manifests are read this many at a time, as long as they list no more than batchFiles together.
	batchManifests = 8
	batchFiles     = 20_000
)

// task is a data file with the delete files that apply to it.
type task struct {
	file    *iceberg.File
	deletes []*iceberg.File
}

// Page is one part of a plan's tasks.
type Page struct {
	plan  *Plan
	tasks []*task
	// rest is nil on the last page.
	rest *state
}

// Page plans up to size data files. It reads the data manifests from its own
// position on, and the delete manifests that can bear on the files that it found.
func (p *Plan) Page(ctx context.Context, files *iceberg.Files, size int) (*Page, error) {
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

// findFiles fills the page, and returns where the next one starts, or nil.
func (page *Page) findFiles(ctx context.Context, files *iceberg.Files, size int) (*position, error) {
	p, reads := page.plan, 0
	for at := p.state.Next; at.Snapshot < len(p.snapshots); at = (position{Snapshot: at.Snapshot + 1}) {
		if reads++; reads > maxPageReads {
			return &at, nil
		}
		snapshot := p.snapshots[at.Snapshot]
		manifests, err := files.LiveManifests(ctx, p.table, snapshot)
		if err != nil {
			return nil, err
		}
		var wanted []int
		for i := at.Manifest; i < len(manifests); i++ {
			if p.wantsManifest(snapshot, manifests[i]) {
				wanted = append(wanted, i)
			}
		}
		var next *position
		err = p.readManifests(ctx, files, manifests, wanted, func(manifest int, listed []*iceberg.File) bool {
			if manifest != at.Manifest {
				at.Manifest, at.File = manifest, 0
			}
			if reads++; reads > maxPageReads {
				next = &at
				return false
			}
			for ; at.File < len(listed); at.File++ {
				if !p.wantsFile(snapshot, listed[at.File]) {
					continue
				}
				if len(page.tasks) == size {
					next = &at
					return false
				}
				page.tasks = append(page.tasks, &task{file: listed[at.File]})
			}
			return true
		})
		if next != nil || err != nil {
			return next, err
		}
	}
	return nil, nil
}

// readManifests visits, in order, the live files of the manifests at the wanted indexes, until visit returns false.
func (p *Plan) readManifests(ctx context.Context, files *iceberg.Files, manifests []icebergo.ManifestFile, wanted []int,
	visit func(manifest int, listed []*iceberg.File) bool,
) error {
	for len(wanted) > 0 {
		var batch [batchManifests][]*iceberg.File
		var group errgroup.Group
		count := 0
		for listed := 0; count < min(len(wanted), batchManifests) && listed < batchFiles; count++ {
			m, slot := manifests[wanted[count]], &batch[count]
			listed += int(m.AddedDataFiles()) + int(m.ExistingDataFiles())
			group.Go(func() (err error) {
				*slot, err = files.LiveFiles(ctx, p.table, m)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, listed := range batch[:count] {
			if !visit(wanted[i], listed) {
				return nil
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		wanted = wanted[count:]
	}
	return nil
}

// stopAtRowsWanted ends the plan once it is sure to give min-rows-requested.
// Under a filter or a delete, nothing says how many of a file's rows are left.
func (page *Page) stopAtRowsWanted() {
	s := page.plan.state
	if s.RowsWanted <= 0 || len(s.Filter) > 0 && string(s.Filter) != "true" {
		return
	}
	for i, t := range page.tasks {
		if len(t.deletes) == 0 {
			s.RowsWanted -= max(0, t.file.Count())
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
func (p *Plan) DataBytes(ctx context.Context, files *iceberg.Files) (bytes int64, err error) {
	const pageSize = 10_000
	for rest := *p; ; {
		page := &Page{plan: &rest}
		next, err := page.findFiles(ctx, files, pageSize)
		for _, t := range page.tasks {
			bytes += t.file.Bytes()
		}
		if next == nil || err != nil {
			return bytes, err
		}
		rest.state.Next = *next
	}
}
