package rows

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/icefork/icefork/iceberg/datafile"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec/fault"
)

// Hash stands for a row, a key or a value.
type Hash = datafile.Hash

// Reader reads rows for one request. Hashes are comparable only if one Reader made them.
//
// Its methods count their memory against the budget of the files. To keep their results counted too, call them within
// a tableio Scope.
type Reader struct {
	files   *tableio.Files
	sources *datafile.Opener
	// seed is secret, so that no writer can choose rows whose hashes collide.
	seed uint64
	memo *memo
}

// NewReader returns a reader that refuses to go on once its files have more than workLimit bytes.
func NewReader(files *tableio.Files, workLimit int64) *Reader {
	return &Reader{files, datafile.NewOpener(files, workLimit), rand.Uint64(), &memo{results: map[Hash]any{}}}
}

// Attempt returns the reader for one attempt of a write. The attempts share the work limit, and remember what they
// have read, so a merge that lost a race to a stream reads only the stream's new files. The reader calls
// beforeLongRead, which may be nil, ahead of any read that a lock should not wait for.
func (r *Reader) Attempt(files *tableio.Files, beforeLongRead func()) *Reader {
	return &Reader{files, r.sources.With(files, beforeLongRead), r.seed, r.memo}
}

// call is what the goroutines of one call of a Reader share.
type call struct {
	*Reader
	*datafile.Pass
}

func (r *Reader) begin(ctx context.Context) (_ context.Context, _ *call, done func()) {
	ctx, pass, done := r.sources.NewPass(ctx)
	return ctx, &call{r, pass}, done
}

// withFilterHint adds the way on that a diff and a preview have past a limit.
func withFilterHint(err error) error {
	if errors.Is(err, fault.TooLarge) {
		return fmt.Errorf("%w; or narrow it with a filter on a partition or sort column", err)
	}
	return err
}
