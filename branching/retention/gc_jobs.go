package retention

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	progressInterval = time.Second
	// jobLease is how long a job can be silent before it is taken for dead.
	jobLease = 2 * time.Minute
)

var errInterrupted = errors.New("the collection was interrupted, which is safe: run it again to finish")

// job is a running collection's progress. Saving it is also its sign of life.
type job struct {
	*Keeper
	mu   sync.Mutex
	spec spec.GCJob
	// savedAt is the last sign of life that others can see.
	savedAt time.Time
}

func (j *job) update(change func(*spec.GCJob)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	change(&j.spec)
}

// save fails with errInterrupted if the job is no longer the one that runs.
func (j *job) save(ctx context.Context) error {
	var now time.Time
	err := j.write(ctx, func(tx *store.Tx) error {
		var progress spec.GCJob
		j.update(func(current *spec.GCJob) { progress = *current })
		row, err := tx.GCJob(ctx, progress.ID)
		// Once it has been silent it stays dead, since others may have acted on that.
		if now = j.lake.Now(); row == nil || !row.Running || silent(row, now) && progress.State == spec.JobRunning {
			return cmp.Or(err, errInterrupted)
		}
		return putJob(tx, progress, now)
	})
	if err == nil {
		j.update(func(*spec.GCJob) { j.savedAt = now })
	}
	return err
}

// checkAlive comes before each deletion, so that a job which was paused does not go on where it stood.
func (j *job) checkAlive(ctx context.Context) error {
	var savedAt time.Time
	j.update(func(*spec.GCJob) { savedAt = j.savedAt })
	// The monotonic clock stands still while a machine sleeps.
	if j.lake.Now().Round(0).Sub(savedAt) < 2*progressInterval {
		return nil
	}
	return j.retry(ctx, func() error { return j.save(ctx) })
}

func putJob(tx *store.Tx, j spec.GCJob, now time.Time) error {
	record, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return tx.PutGCJob(store.GCJob{
		ID: j.ID, Running: j.State == spec.JobRunning, Applies: j.Apply, AliveAt: now.UnixMicro(), Record: record,
	})
}

func end(j *spec.GCJob, at time.Time, failure error) {
	j.State, j.Phase, j.EndedAt = spec.JobSucceeded, "", new(at.UTC())
	if failure != nil {
		j.State, j.Error = spec.JobFailed, failure.Error()
	}
}

func silent(row *store.GCJob, now time.Time) bool {
	return row.Running && now.Sub(time.UnixMicro(row.AliveAt)) > jobLease
}

func asInterrupted(row *store.GCJob) (j spec.GCJob, err error) {
	err = json.Unmarshal(row.Record, &j)
	end(&j, time.UnixMicro(row.AliveAt), errInterrupted)
	return j, err
}

func interrupt(tx *store.Tx, row *store.GCJob) error {
	j, err := asInterrupted(row)
	if err != nil {
		return err
	}
	return putJob(tx, j, *j.EndedAt)
}

// EndInterruptedGC is for a server that starts. A job that is recorded as running
// either died with the last one or is another replica's, so it is watched for a sign of life.
func (k *Keeper) EndInterruptedGC(ctx context.Context) error {
	if err := access.Of(ctx).Administer("end a collection"); err != nil {
		return err
	}
	seen, err := k.lake.Store().RunningGCJob(ctx)
	if seen == nil {
		return err
	}
	// This outlasts a replica that hangs with the write lock, and so keeps the job from showing life.
	const watch = 20 * progressInterval
	select {
	case <-time.After(min(time.UnixMicro(seen.AliveAt).Add(watch).Sub(k.lake.Now()), watch)):
	case <-ctx.Done():
		return ctx.Err()
	}
	return k.endUnlessAlive(ctx, seen)
}

// EndLastServersGC is EndInterruptedGC for a server that has no replicas, and so need not watch.
func (k *Keeper) EndLastServersGC(ctx context.Context) error {
	if err := access.Of(ctx).Administer("end a collection"); err != nil {
		return err
	}
	seen, err := k.lake.Store().RunningGCJob(ctx)
	if seen == nil {
		return err
	}
	return k.endUnlessAlive(ctx, seen)
}

func (k *Keeper) endUnlessAlive(ctx context.Context, seen *store.GCJob) error {
	return k.write(ctx, func(tx *store.Tx) error {
		row, err := tx.RunningGCJob(ctx)
		if row == nil || row.ID != seen.ID || row.AliveAt != seen.AliveAt {
			return err
		}
		return interrupt(tx, row)
	})
}

// StartGC begins a collection, unless one is running.
func (k *Keeper) StartGC(ctx context.Context, request spec.GCRequest) (spec.GCJob, error) {
	if err := cmp.Or(access.Of(ctx).Administer("collect garbage"), checkTableRetention(request.Tables)); err != nil {
		return spec.GCJob{}, err
	}
	if err := k.checkOwner(ctx, request); err != nil {
		return spec.GCJob{}, err
	}
	began := k.lake.Now()
	fresh := spec.GCJob{
		ID: uuid.NewString(), State: spec.JobRunning, Apply: request.Apply, Phase: "marking", StartedAt: began.UTC(),
		Horizon: began.Add(-orDefault(request.RetainHistory, DefaultRetainHistory)).UTC(),
	}
	var started spec.GCJob
	err := k.Reserve.Spend(func() (err error) {
		started, err = k.recordStart(ctx, fresh, began)
		return err
	})
	// A repeated request gets the first one's job.
	if err == nil && started.ID == fresh.ID {
		c := &collection{Keeper: k, request: request, job: &job{Keeper: k, spec: fresh}, began: began, graph: k.newGraph()}
		c.graph.patient = true
		k.jobs.Go(c.runAndRecord)
	}
	return started, err
}

func (k *Keeper) recordStart(ctx context.Context, fresh spec.GCJob, began time.Time) (spec.GCJob, error) {
	return branching.Transact(ctx, k.lake, func(tx *store.Tx) (spec.GCJob, error) {
		other, err := tx.RunningGCJob(ctx)
		switch {
		case other != nil && !silent(other, began):
			err = fault.GCRefused.Errorf("the collection %s is still running, and only one runs at a time", other.ID)
		case other != nil:
			err = interrupt(tx, other)
		}
		if err != nil {
			return spec.GCJob{}, err
		}
		return fresh, putJob(tx, fresh, began)
	})
}

func (c *collection) runAndRecord() {
	ctx, cancel := context.WithCancel(c.lifetime)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("the collection met a bug: %v", cause)
			}
		}()
		done <- c.run(ctx)
	}()
	for {
		select {
		case <-time.After(progressInterval):
			if errors.Is(c.job.save(ctx), errInterrupted) {
				cancel()
			}
		case failure := <-done:
			if failure != nil && ctx.Err() != nil {
				failure = errInterrupted
			}
			c.forgetReports()
			c.job.update(func(j *spec.GCJob) { end(j, c.lake.Now(), failure) })
			// If this cannot be saved, the job's silence ends it.
			_ = c.retry(ctx, func() error { return c.job.save(context.WithoutCancel(ctx)) })
			if c.job.spec.Apply && c.job.spec.Bytes > 0 {
				// A disk that is still too full for it gets another try after the next job.
				_ = c.Reserve.Fill()
			}
			return
		}
	}
}

// GC returns a collection's progress, or its result.
func (k *Keeper) GC(ctx context.Context, id string) (j spec.GCJob, err error) {
	if err := access.Of(ctx).Administer("see collections"); err != nil {
		return j, err
	}
	var row *store.GCJob
	if uuid.Validate(id) == nil {
		row, err = k.lake.Store().GCJob(ctx, id)
	}
	switch {
	case row == nil:
		return j, cmp.Or(err, fault.NotFound.Errorf("no collection has the id %.100q", id))
	case silent(row, k.lake.Now()):
		return asInterrupted(row)
	}
	err = json.Unmarshal(row.Record, &j)
	return j, err
}

// CheckNotDeleting refuses work that takes up files by their location while a collection may be deleting them.
func CheckNotDeleting(ctx context.Context, lake *branching.Lake, v store.Reader) error {
	row, err := v.RunningGCJob(ctx)
	if row != nil && row.Applies && !silent(row, lake.Now()) {
		return fault.Unavailable.Errorf(
			"the collection %s may be deleting these files; nothing was changed, so try again when it has ended", row.ID)
	}
	return err
}

// Collect is StartGC that waits for the end, and returns the job's failure as an error.
func (k *Keeper) Collect(ctx context.Context, request spec.GCRequest) (spec.GCJob, error) {
	j, err := k.StartGC(ctx, request)
	for err == nil && j.State == spec.JobRunning {
		select {
		case <-ctx.Done():
			return j, ctx.Err()
		case <-time.After(progressInterval):
			j, err = k.GC(ctx, j.ID)
		}
	}
	if j.State == spec.JobFailed {
		return j, errors.New(j.Error)
	}
	return j, err
}
