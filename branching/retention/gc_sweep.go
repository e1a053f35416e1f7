package retention

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/warehouse"
	"github.com/icefork/icefork/spec"
)

const (
	// sweepPasses is how often a folder is swept before its leftovers wait for the next job.
	sweepPasses = 5
	// failuresPerProbe is how many failures make a pass ask whether storage is down altogether.
	failuresPerProbe = 10
)

// sweep deletes the garbage in the tables' folders. What fails in one folder does not stop the others.
type sweep struct {
	*collection
	marked   *marking
	released []string
	reusable map[string][]store.Folder
	// young is the time from which a file is too young to delete.
	young time.Time

	failures int
	// outage ends a pass, since each further request would be retried for seconds.
	outage error
}

func (c *collection) sweepFiles(ctx context.Context, marked *marking) error {
	s := sweep{
		collection: c, marked: marked, young: youngSince(c.began, orDefault(c.request.MinFileAge, DefaultMinFileAge)),
	}
	var pending []string
	err := c.retry(ctx, func() (err error) {
		if pending, s.released, err = c.sweepable(ctx); err != nil {
			return err
		}
		s.reusable, err = c.reusableFolders(ctx, pending)
		return err
	})
	if err != nil {
		return err
	}
	c.job.update(func(j *spec.GCJob) { j.Phase = "sweeping" })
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

// pass returns the folders that need another. The last pass returns none, and its leftovers stay in the job.
func (s *sweep) pass(ctx context.Context, folders []string, last bool) (pending []string, err error) {
	s.outage = nil
	for _, folder := range folders {
		var before spec.GCJob
		s.job.update(func(j *spec.GCJob) { before = *j })
		err := s.sweepFolder(ctx, folder)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if errors.As(err, new(finalError)) {
			return nil, err
		}
		if err != nil {
			s.leave(ctx, folder, err)
		}
		s.job.update(func(j *spec.GCJob) {
			if last || j.LeftCount == before.LeftCount {
				return
			}
			// The next pass counts again all that is still there.
			pending = append(pending, folder)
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
	if damage := s.marked.sparedFolders[folder]; damage != nil {
		s.spare(folder, damage.Error())
		return nil
	}
	if s.outage != nil {
		return s.outage
	}
	for _, adopted := range s.reusable[folder] {
		reason, err := s.intruder(ctx, adopted, s.marked)
		if err != nil {
			return err
		}
		if reason != "" {
			s.spare(folder, reason)
			return nil
		}
	}
	return s.listFolder(ctx, folder, s.released, func(o warehouse.Object) error { return s.sweepFile(ctx, o) })
}

func (s *sweep) sweepFile(ctx context.Context, o warehouse.Object) error {
	s.job.update(func(j *spec.GCJob) { j.ListedFiles++ })
	if !s.marked.isGarbage(o, s.young) {
		return nil
	}
	if s.request.Apply {
		// A job that was taken for dead stops, as others now count on there being none.
		if err := s.job.checkAlive(ctx); err != nil {
			return finalError{err}
		}
		if err := s.lake.Files().Warehouse().Delete(ctx, o.Location); err != nil {
			s.leave(ctx, o.Location, err)
			return cmp.Or(ctx.Err(), s.outage)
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

func (s *sweep) leave(ctx context.Context, location string, cause error) {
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
