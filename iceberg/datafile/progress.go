package datafile

import (
	"context"
	"sync"

	"github.com/icefork/icefork/iceberg/manifest"
)

// Amount is some data files, and their size.
type Amount struct{ Files, Bytes int64 }

// Progress counts the data files that calls read. A file counts once for each pass over it.
type Progress struct {
	mu          sync.Mutex
	read, total Amount
}

type progressKey struct{}

// WithProgress returns a context whose calls report to p.
func WithProgress(ctx context.Context, p *Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, p)
}

// Amounts returns what has been read, of the total that is known so far.
func (p *Progress) Amounts() (read, total Amount) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.read, p.total
}

func (p *Progress) add(to *Amount, file *manifest.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	to.Files++
	to.Bytes += file.Bytes
}

// EachFile is InParallel over data files, which it reports to the context's Progress.
func EachFile(
	ctx context.Context, count int, file func(i int) *manifest.Entry, do func(ctx context.Context, i int) error,
) error {
	p, watched := ctx.Value(progressKey{}).(*Progress)
	if !watched {
		return InParallel(ctx, count, ParallelFiles, do)
	}
	for i := range count {
		p.add(&p.total, file(i))
	}
	return InParallel(ctx, count, ParallelFiles, func(ctx context.Context, i int) error {
		defer p.add(&p.read, file(i))
		return do(ctx, i)
	})
}
