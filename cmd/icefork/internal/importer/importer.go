package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/importsource"
	"github.com/icefork/icefork/cmd/icefork/internal/runner"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// retryFor is how long one entry is retried while the server is unavailable.
const retryFor = 30 * time.Second

// importer is the state of "icefork import". It checks every entry before it opens a run, so that most failures leave
// nothing behind.
type importer struct {
	*command.App
	stdin        func() io.Reader
	from         importsource.Config
	headers      []string
	list         string
	filter       importsource.Filter
	takes        []command.Take
	allowChanges bool
	message      string

	// catalog is nil for an import of named files.
	catalog *importsource.Catalog
	report  report
}

func (im *importer) run(ctx context.Context, args []string) (err error) {
	if im.report.Target, err = im.BranchOrActive(ctx, im.report.Target); err != nil {
		return err
	}
	if _, err := im.Client.Branch(ctx, im.report.Target); err != nil {
		return err
	}
	entries, err := im.gather(ctx, args)
	if err != nil {
		return err
	}
	slices.SortStableFunc(entries, func(a, b importsource.Entry) int { return compareNames(a.Identifier, b.Identifier) })
	if len(im.report.Failures) == 0 {
		if err := im.checkSelection(entries); err != nil {
			return err
		}
	}
	pending, err := im.check(ctx, entries)
	if err != nil {
		return err
	}
	switch {
	case len(im.report.Failures) > 0 || im.report.DryRun:
	case len(pending) > 0:
		err = im.importInRun(ctx, entries, pending)
	case im.catalog != nil:
		err = im.confirmSource(ctx, entries)
	}
	if err != nil {
		return err
	}
	return im.report.print(im.App)
}

// checkSelection catches a misspelt name, which would otherwise pass for an import that had nothing to do.
func (im *importer) checkSelection(entries []importsource.Entry) error {
	if len(entries) == 0 {
		return errors.New("the source has nothing to import")
	}
	names := slices.Clone(im.filter.Namespaces)
	for _, t := range im.takes {
		names = append(names, t.Name)
	}
	for _, name := range names {
		if !slices.ContainsFunc(entries, func(e importsource.Entry) bool { return e.Under(name) }) {
			return term.UsageErrorf("nothing that is imported is called %s", spec.JoinName(name))
		}
	}
	return nil
}

// check imports every entry into the target as a dry run, and returns the entries that would change the target.
func (im *importer) check(ctx context.Context, entries []importsource.Entry) ([]importsource.Entry, error) {
	dryRun := func(ctx context.Context, e *importsource.Entry) error {
		result, err := im.send(ctx, im.report.Target, *e, true)
		if err != nil {
			return err
		}
		im.report.add(result)
		return nil
	}
	if err := im.each(ctx, im.StartProgress("Checking", len(entries)), entries, dryRun); err != nil {
		return nil, err
	}
	im.report.sort()
	names, changes := map[string]spec.Identifier{}, map[string]bool{}
	for _, result := range im.report.Entries {
		if result.Status == spec.ImportKept {
			continue
		}
		if other, twice := names[result.UUID]; twice && result.UUID != "" {
			im.report.fail(result.Identifier,
				fmt.Errorf("it is the same %s as %s, and cannot have two names: leave one out",
					result.Kind, term.DottedName(other)))
		}
		names[result.UUID] = result.Identifier
		changes[entryKey(result.Identifier)] = result.Status != spec.ImportUnchanged
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e importsource.Entry) bool {
		return !changes[entryKey(e.Identifier)]
	}), nil
}

// entryKey tells the table a.b from the namespace a.b.
func entryKey(id spec.Identifier) string { return spec.JoinName(id.Namespace) + "\x00" + id.Name }

// importInRun imports the pending entries in a run. It commits the run unless anything failed.
func (im *importer) importInRun(ctx context.Context, entries, pending []importsource.Entry) error {
	run, _, err := im.Client.OpenRun(ctx, spec.OpenRunRequest{
		Target: im.report.Target, LeaseSeconds: new(runner.ShortLeaseSeconds), Command: []string{"icefork", "import"},
	})
	if err != nil {
		return err
	}
	im.report.RunID = run.ID
	lease := runner.HoldLease(ctx, im.App, run)
	defer lease.Release()

	if err := im.importEntries(ctx, run.Branch, pending, lease); err != nil {
		return im.abort(ctx, err)
	}
	if len(im.report.Failures) == 0 && im.catalog != nil {
		if err := im.confirmSource(ctx, entries); err != nil {
			return im.abort(ctx, err)
		}
	}
	if len(im.report.Failures) > 0 {
		im.failRun(ctx, im.report.summary())
		return nil
	}
	return im.commitRun(ctx)
}

// commitRun commits the import's run. Conflicts and broken rules go in the report.
func (im *importer) commitRun(ctx context.Context) error {
	// A table that was written on the target meanwhile is a conflict, even if both sides only appended.
	plan := runner.CommitPlan{RetryFor: command.RestartTimeout, Request: spec.CommitRunRequest{
		MergeOptions:  spec.MergeOptions{OnConflict: spec.OnConflictFail},
		CommitOptions: spec.CommitOptions{Message: im.commitMessage()},
	}}
	committed, err := runner.CommitRun(ctx, im.App, im.report.RunID, plan)
	if err == nil {
		im.report.setCommit(committed)
		return nil
	}
	if command.IsTransient(err) {
		return err // the run may have committed
	}
	im.report.addConflicts(term.AsFailure(err))
	if len(im.report.Failures) == 0 {
		return im.abort(ctx, err)
	}
	im.failRun(ctx, im.report.summary())
	return nil
}

// abort fails the import's run, and returns the error for the user.
func (im *importer) abort(ctx context.Context, cause error) error {
	im.failRun(ctx, cause.Error())
	return fmt.Errorf("%w\nNothing was changed on %s", cause, im.report.Target)
}

// failRun ignores an error, since the run also fails when its lease expires.
func (im *importer) failRun(ctx context.Context, reason string) {
	_, _ = command.WithTimeout(context.WithoutCancel(ctx), func(ctx context.Context) (spec.Run, error) {
		return im.Client.FailRun(ctx, im.report.RunID, spec.FailRunRequest{Error: reason})
	})
}

// importEntries imports the namespaces from the top down, and then all that is in them.
func (im *importer) importEntries(
	ctx context.Context, branch string, pending []importsource.Entry, lease *runner.Lease,
) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case lost := <-lease.Lost:
			stop(lost)
		case <-ctx.Done():
		}
	}()
	var (
		byDepth   [][]importsource.Entry
		relations []importsource.Entry
	)
	for _, e := range pending {
		if e.Name != "" {
			relations = append(relations, e)
			continue
		}
		for len(byDepth) < len(e.Namespace) {
			byDepth = append(byDepth, nil)
		}
		byDepth[len(e.Namespace)-1] = append(byDepth[len(e.Namespace)-1], e)
	}
	progress := im.StartProgress("Importing", len(pending))
	for _, step := range append(byDepth, relations) {
		err := im.each(ctx, progress, step, func(ctx context.Context, e *importsource.Entry) error {
			_, err := im.send(ctx, branch, *e, false)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// each works on entries in parallel, and adds their failures to the report. It stops only at a fatal error.
func (im *importer) each(
	ctx context.Context, progress *term.Progress, entries []importsource.Entry,
	work func(context.Context, *importsource.Entry) error,
) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(im.from.Parallel)
	for i := 0; i < len(entries) && inner.Err() == nil; i++ {
		group.Go(func() error {
			err := work(inner, &entries[i])
			switch {
			case inner.Err() != nil:
				return nil
			case isFatal(err):
				return err
			case err != nil:
				im.report.fail(entries[i].Identifier, err)
			}
			progress.Advance()
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		progress.Abandon()
		return err
	}
	if ctx.Err() != nil {
		progress.Abandon()
		return context.Cause(ctx)
	}
	return nil
}

// isFatal reports whether err would fail every other entry too.
func isFatal(err error) bool {
	return errors.Is(err, fault.Unavailable) || errors.Is(err, fault.NotAuthorized) ||
		errors.Is(err, fault.Forbidden) || errors.Is(err, importsource.ErrUnreachable)
}

// send imports one entry. It retries while the server is unavailable, which is safe: a file is imported only once.
func (im *importer) send(ctx context.Context, branch string, e importsource.Entry, dryRun bool) (spec.Imported, error) {
	request := spec.ImportRequest{
		Identifier: e.Identifier, MetadataLocation: e.Location, NamespaceProperties: e.Properties,
		Take: im.sideFor(e), CommitOptions: spec.CommitOptions{DryRun: dryRun},
	}
	deadline := time.Now().Add(retryFor)
	for pause := command.FirstBackoff; ; pause = min(2*pause, command.MaxBackoff) {
		result, err := im.Client.Import(ctx, branch, request)
		if !errors.Is(err, fault.Unavailable) || time.Now().After(deadline) || !command.Sleep(ctx, pause) {
			return result, err
		}
	}
}

// sideFor returns the side of the most specific --take that matches e.
func (im *importer) sideFor(e importsource.Entry) (side string) {
	longest := 0
	for _, t := range im.takes {
		if e.Under(t.Name) && len(t.Name) >= longest && (!t.IsNamespace || len(t.Name) <= len(e.Namespace)) {
			side, longest = t.Side, len(t.Name)
		}
	}
	return side
}
