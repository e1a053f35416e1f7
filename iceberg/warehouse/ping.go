package warehouse

import (
	"context"
	"errors"
	"os"

	"github.com/icefork/icefork/spec/fault"
)

// Ping reports whether the warehouse's own folder or bucket can be reached.
func (w *Warehouse) Ping(ctx context.Context) error {
	if w.roots[0].isLocal() {
		// A read would only say that there is no such file, even with the whole folder gone.
		_, err := os.Stat(localPath(w.Root()) + "/.")
		return failed("use the warehouse", w.Root(), err)
	}
	// This reads, since S3 answers a HEAD alike when the whole bucket is missing.
	if _, err := w.Read(ctx, w.Root()+"/.icefork-probe", 1024); !errors.Is(err, fault.NotFound) {
		return err
	}
	return nil
}
