package rows

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/memory"
	"github.com/icefork/icefork/iceberg/scan"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

const (
	parallelFiles     = 8
	parallelRowGroups = 4
)

// Reader reads rows for one request. Hashes are comparable only if one Reader made them.
//
// Its methods count their memory against the budget of the files. To keep their results counted too, call them within
// a tableio Scope.
type Reader struct {
	files     *tableio.Files
	workLimit int64
	// seed is secret, so that no writer can choose rows whose hashes collide.
	seed uint64

	admitted       *admitted
	memo           *memo
	tails          *shelf[window]
	excerpts       *shelf[*excerpt]
	scratch        *sync.Pool
	beforeLongRead func()
}

// admitted is the files that a request has counted against the work limit.
type admitted struct {
	files map[manifest.FileID]bool
	bytes int64
}

// NewReader returns a reader that refuses to go on once its files have more than workLimit bytes.
func NewReader(files *tableio.Files, workLimit int64) *Reader {
	return &Reader{
		files: files, workLimit: workLimit, seed: rand.Uint64(), tails: &shelf[window]{}, excerpts: &shelf[*excerpt]{},
		scratch:  &sync.Pool{New: func() any { return &scratch{} }},
		admitted: &admitted{files: map[manifest.FileID]bool{}}, memo: &memo{results: map[Hash]any{}},
	}
}

// call is what the goroutines of one call of a Reader share.
type call struct {
	*Reader
	// ctx is for work that several goroutines wait for, which the failure of one of them must not cancel.
	ctx     context.Context
	account *memory.Account
	// rowGroups bounds how many row groups are in memory.
	rowGroups *semaphore.Weighted
	// deleteFiles maps a deleteFileKey to a function that reads the file once.
	deleteFiles sync.Map
}

func (r *Reader) begin(ctx context.Context) (_ context.Context, _ *call, done func()) {
	ctx, account, done := r.files.Account(ctx)
	// One row group can be fetched while the others keep the cores busy. More would only take memory.
	rowGroups := semaphore.NewWeighted(int64(min(runtime.GOMAXPROCS(0)+1, parallelRowGroups)))
	return ctx, &call{Reader: r, ctx: ctx, account: account, rowGroups: rowGroups}, done
}

// admit counts the files of tasks against the work limit, before any of them is opened. A task may be nil.
func (c *call) admit(tasks []*scan.Task) error {
	var files, bytes int64
	for _, task := range tasks {
		if task == nil {
			continue
		}
		for _, file := range append([]*manifest.Entry{task.File}, task.Deletes...) {
			// The upper bound keeps the sums from overflowing.
			size := min(max(0, file.Bytes), 1<<42)
			files, bytes = files+1, bytes+size
			if !c.admitted.files[file.ID()] {
				c.admitted.files[file.ID()] = true
				c.admitted.bytes += size
			}
		}
	}
	if c.admitted.bytes > c.workLimit {
		return fault.TooLarge.Errorf("this would read %s in %s, and the limit for one call is %s: "+
			"raise the server's --row-work-limit", humanize.IBytes(uint64(c.admitted.bytes)),
			english.Plural(len(c.admitted.files), "file", ""), humanize.IBytes(uint64(c.workLimit)))
	}
	if c.beforeLongRead != nil && (bytes > longReadBytes || files > longReadFiles) {
		c.beforeLongRead()
	}
	return nil
}

// withFilterHint adds the way on that a diff and a preview have past a limit.
func withFilterHint(err error) error {
	if errors.Is(err, fault.TooLarge) {
		return fmt.Errorf("%w; or narrow it with a filter on a partition or sort column", err)
	}
	return err
}

// checkFile must pass before a data or delete file is opened. A table's writers can put any path in a manifest.
func (c *call) checkFile(ctx context.Context, t *iceberg.Table, file *manifest.Entry) error {
	if err := c.files.Warehouse().Check(file.Path); err != nil {
		return err
	}
	err := c.files.CheckPath(ctx, t, file.Path)
	if errors.Is(err, fault.BadRequest) {
		return fault.BadRequest.Errorf("%.400q lies outside the table's own folders, so the server does not open it: "+
			"have an engine rewrite it into the table, as Spark's rewrite_data_files does", file.Path)
	}
	if err != nil {
		return err
	}
	if len(file.KeyMetadata) > 0 {
		return encryptedError(file.Path)
	}
	return nil
}

func encryptedError(path string) error {
	return fault.BadRequest.Errorf("%.400q is encrypted, and the server has no keys: read the table with an engine", path)
}

// inParallel calls do for each index below count, at most limit at a time, until one call fails.
func inParallel(ctx context.Context, count, limit int, do func(ctx context.Context, i int) error) error {
	if count == 1 && ctx.Err() == nil {
		return do(ctx, 0)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		group.Go(func() (err error) {
			defer fault.Recover(&err)
			return do(groupCtx, i)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return context.Cause(ctx)
}
