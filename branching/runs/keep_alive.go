package runs

import (
	"context"
	"errors"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// keepAlive renews an open run's lease until stop, so that a long merge does not outlast it.
func (rs *Runs) keepAlive(request context.Context, r spec.Run) (stop func()) {
	// A heartbeat has the caller's rights, and is otherwise no part of the request.
	ctx, cancel := context.WithCancel(access.With(context.Background(), access.Of(request)))
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The first heartbeat comes early, since most of the lease may be over. Most merges end before it.
		interval := time.Duration(r.LeaseSeconds) * time.Second / 3
		early := min(interval, 5*time.Second)
		for pause := early; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			_, err := rs.Heartbeat(ctx, r.ID, spec.RenewRunRequest{})
			if errors.Is(err, fault.RunState) {
				return // the merge finds that out itself
			}
			if pause = interval; err != nil {
				pause = early
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}
