package importer

import (
	"cmp"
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

// importPatience is how long one entry waits for a server that does not answer.
const importPatience = 30 * time.Second

// importer is "icefork import". It checks every entry before it opens a run, so that most failures leave nothing
// behind.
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
	report  importReport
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
	if len(im.report.Failures) == 0 {
		if err := im.checkSelection(entries); err != nil {
			return err
		}
	}
	pending, err := im.check(ctx, entries)
	switch {
	case err != nil || len(im.report.Failures) > 0 || im.report.DryRun:
	case len(pending) > 0:
		err = im.land(ctx, entries, pending)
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

// check has the server judge every entry on the target, and returns those that would change it.
func (im *importer) check(ctx context.Context, entries []importsource.Entry) (pending []importsource.Entry, err error) {
	err = im.each(ctx, im.StartProgress("Checking", len(entries)), entries,
		func(ctx context.Context, e *importsource.Entry) error {
			result, err := im.send(ctx, im.report.Target, *e, true)
			if err == nil {
				im.report.add(result)
			}
			return err
		})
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
		names[result.UUID], changes[entryKey(result.Identifier)] = result.Identifier, result.Status != spec.ImportUnchanged
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e importsource.Entry) bool {
		return !changes[entryKey(e.Identifier)]
	}), err
}

// entryKey tells the table a.b from the namespace a.b.
func entryKey(id spec.Identifier) string { return spec.JoinName(id.Namespace) + "\x00" + id.Name }

// land imports the pending entries in a run, and commits that unless anything failed.
func (im *importer) land(ctx context.Context, entries, pending []importsource.Entry) error {
	run, _, err := im.Client.OpenRun(ctx, spec.OpenRunRequest{
		Target: im.report.Target, LeaseSeconds: new(runner.ShortLeaseSeconds), Command: []string{"icefork", "import"},
	})
	if err != nil {
		return err
	}
	im.report.RunID = run.ID
	held := runner.HoldLease(ctx, im.App, run)
	defer held.Release()

	if err = im.fill(ctx, run.Branch, pending, held); err == nil && len(im.report.Failures) == 0 && im.catalog != nil {
		err = im.confirmSource(ctx, entries)
	}
	if err == nil && len(im.report.Failures) == 0 {
		// A table that was written on the target meanwhile is a conflict, even if both sides only appended.
		var committed spec.Run
		committed, err = runner.CommitRun(ctx, im.App, run.ID,
			runner.CommitPlan{RetryFor: command.RestartTimeout, Request: spec.CommitRunRequest{
				MergeOptions:  spec.MergeOptions{OnConflict: spec.OnConflictFail},
				CommitOptions: spec.CommitOptions{Message: im.commitMessage()},
			}})
		if err == nil || command.IsTransient(err) {
			im.report.landed(committed)
			return err
		}
		err = im.report.failAll(err)
	}
	reason := cmp.Or(err, errors.New(im.report.summary()))
	// If the server cannot be told, the lease ends the run.
	_, _ = command.WithTimeout(context.WithoutCancel(ctx), func(ctx context.Context) (spec.Run, error) {
		return im.Client.FailRun(ctx, run.ID, spec.FailRunRequest{Error: reason.Error()})
	})
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed on %s", err, im.report.Target)
	}
	return nil
}

// fill makes the namespaces from the top down, and then all that is in them.
func (im *importer) fill(ctx context.Context, branch string, pending []importsource.Entry, held *runner.Lease) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		select {
		case lost := <-held.Lost:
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
	shown := im.StartProgress("Importing", len(pending))
	for _, step := range append(byDepth, relations) {
		err := im.each(ctx, shown, step, func(ctx context.Context, e *importsource.Entry) error {
			_, err := im.send(ctx, branch, *e, false)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// each works on entries in parallel, and reports their failures. It stops only for what would fail them all.
func (im *importer) each(
	ctx context.Context, shown *term.Progress, entries []importsource.Entry,
	work func(context.Context, *importsource.Entry) error,
) error {
	group, inner := errgroup.WithContext(ctx)
	group.SetLimit(im.from.Parallel)
	for i := 0; i < len(entries) && inner.Err() == nil; i++ {
		group.Go(func() error {
			switch err := work(inner, &entries[i]); {
			case inner.Err() != nil:
				return nil
			case slices.ContainsFunc(
				[]error{fault.Unavailable, fault.NotAuthorized, fault.Forbidden, importsource.ErrUnreachable},
				func(fatal error) bool { return errors.Is(err, fatal) }):
				return err
			case err != nil:
				im.report.fail(entries[i].Identifier, err)
			}
			shown.Advance()
			return nil
		})
	}
	err := cmp.Or(group.Wait(), context.Cause(ctx))
	if err != nil {
		shown.Abandon()
	}
	return err
}

// send repeats its call while the server is busy or out of reach, which is safe: a file is imported only once.
func (im *importer) send(ctx context.Context, branch string, e importsource.Entry, dryRun bool) (spec.Imported, error) {
	request := spec.ImportRequest{
		Identifier: e.Identifier, MetadataLocation: e.Location, NamespaceProperties: e.Properties,
		Take: im.sideFor(e), CommitOptions: spec.CommitOptions{DryRun: dryRun},
	}
	deadline := time.Now().Add(importPatience)
	for pause := command.FirstBackoff; ; pause = min(2*pause, command.MaxBackoff) {
		result, err := im.Client.Import(ctx, branch, request)
		if !errors.Is(err, fault.Unavailable) || time.Now().After(deadline) || !command.Sleep(ctx, pause) {
			return result, err
		}
	}
}

// sideFor goes by the --take with the longest name.
func (im *importer) sideFor(e importsource.Entry) (side string) {
	longest := 0
	for _, t := range im.takes {
		if e.Under(t.Name) && len(t.Name) >= longest && (!t.IsNamespace || len(t.Name) <= len(e.Namespace)) {
			side, longest = t.Side, len(t.Name)
		}
	}
	return side
}
