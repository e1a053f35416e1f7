package gc

import (
	"context"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/retention/reach"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
)

const (
	// sampleSize is how many deleted files, and how many spared folders, a job names.
	sampleSize = 20
	// sweepPasses is how often a folder is swept before its leftovers are left for the next job.
	sweepPasses = 5
	// failuresPerProbe is the number of failures after which a pass checks whether storage is down.
	failuresPerProbe = 10
)

// sweep deletes the garbage in the tables' folders. A failure in one folder does not stop the sweep of the others.
type sweep struct {
	*collection
	marked *reach.Marking
	scope  reach.Scope
	// shared is the result of sharedFolders.
	shared map[string][]store.Folder
	// young is the time from which a file is too young to delete.
	young time.Time

	failures int
	// outage ends a pass, since each further request would be retried for seconds.
	outage error
}

func (c *collection) sweepFiles(ctx context.Context, marked *reach.Marking) error {
	s := sweep{
		collection: c, marked: marked, young: reach.YoungSince(c.lake, c.began, c.request.Retention),
	}
	err := c.retry(ctx, func() (err error) {
		if s.scope, err = reach.FindScope(ctx, c.lake); err != nil {
			return err
		}
		s.shared, err = c.sharedFolders(ctx, s.scope.Folders)
		return err
	})
	if err != nil {
		return err
	}
	c.job.update(func(j *spec.GCJob) { j.Phase = "sweeping" })
	pending := s.scope.Folders
	for pass := 1; ; pass++ {
		pending, err = s.pass(ctx, pending, pass == sweepPasses)
		if err != nil || len(pending) == 0 {
			return err
		}
		if err := c.pause(ctx, pass); err != nil {
			return err
		}
	}
}

// pass sweeps folders, and returns the folders to retry. The last pass returns none, and the job lists its leftovers.
func (s *sweep) pass(ctx context.Context, folders []string, last bool) (pending []string, err error) {
	s.outage = nil
	for _, folder := range folders {
		before := s.job.progress()
		err := s.sweepFolder(ctx, folder)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if reach.IsPermanent(err) {
			return nil, err
		}
		if err != nil {
			s.recordFailure(ctx, folder, err)
		}
		if last || s.job.progress().LeftCount == before.LeftCount {
			continue
		}
		pending = append(pending, folder)
		// The next pass counts every remaining file of the folder again.
		s.job.update(func(j *spec.GCJob) {
			j.ListedFiles, j.Left, j.LeftCount = before.ListedFiles, nil, 0
			if j.Apply {
				j.ListedFiles += j.Files - before.Files
			} else {
				j.Files, j.Bytes, j.Sample = before.Files, before.Bytes, before.Sample
			}
		})
	}
	return pending, nil
}

func (s *sweep) sweepFolder(ctx context.Context, folder string) error {
	if damage := s.marked.SparedFolders[folder]; damage != nil {
		s.spare(folder, damage.Error())
		return nil
	}
	if s.outage != nil {
		return s.outage
	}
	for _, adopted := range s.shared[folder] {
		reason, err := s.findForeignTable(ctx, adopted, s.marked)
		if err != nil {
			return err
		}
		if reason != "" {
			s.spare(folder, reason)
			return nil
		}
	}
	return s.scope.Walk(ctx, folder, func(o warehouse.Object) error { return s.sweepFile(ctx, o) })
}

func (s *sweep) sweepFile(ctx context.Context, o warehouse.Object) error {
	s.job.update(func(j *spec.GCJob) { j.ListedFiles++ })
	if !s.marked.IsGarbage(o, s.young) {
		return nil
	}
	if s.request.Apply {
		// A job that counts as dead must stop, since writers now assume that nothing is being deleted.
		if err := s.job.checkAlive(ctx); err != nil {
			return reach.Permanent(err)
		}
		if err := s.lake.Files().Warehouse().Delete(ctx, o.Location); err != nil {
			s.recordFailure(ctx, o.Location, err)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return s.outage
		}
	}
	s.job.update(func(j *spec.GCJob) {
		j.Files++
		j.Bytes += o.Bytes
		if len(j.Sample) < sampleSize {
			j.Sample = append(j.Sample, o.Location)
		}
	})
	return nil
}

func (s *sweep) spare(folder, reason string) {
	s.job.update(func(j *spec.GCJob) {
		j.SparedCount++
		if len(j.Spared) < sampleSize {
			j.Spared = append(j.Spared, spec.SparedFolder{Location: strings.TrimSuffix(folder, "/"), Reason: reason})
		}
	})
}

func (s *sweep) recordFailure(ctx context.Context, location string, cause error) {
	const maxNamed = 1000
	s.failures++
	if s.outage == nil && s.failures%failuresPerProbe == 0 {
		s.outage = s.lake.Files().Warehouse().Ping(ctx)
	}
	s.job.update(func(j *spec.GCJob) {
		j.LeftCount++
		if len(j.Left) < maxNamed {
			j.Left = append(j.Left, spec.Leftover{Location: location, Error: cause.Error()})
		}
	})
}
