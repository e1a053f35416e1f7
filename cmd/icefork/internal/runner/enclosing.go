package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// isInside reports whether this process is part of a command that the run has started.
// A shell that has only exported the run's id is not.
func isInside(runID string) bool {
	return strings.EqualFold(term.Getenv(runVariable), runID) &&
		strings.EqualFold(term.Getenv(command.RefVariable), access.RunPrefix+runID)
}

// enclosingRun returns the run that a new run on target must join, or nil. Inside a run that cannot be joined it fails,
// because a new run would publish even if the enclosing run failed.
func enclosingRun(ctx context.Context, a *command.App, target string) (*spec.Run, error) {
	id := term.Getenv(runVariable)
	if id == "" {
		return nil, nil
	}
	run, err := a.Client.Run(ctx, id)
	isOtherServer := a.URI != "" && a.Client.URI() != term.Getenv("ICEFORK_URI")
	if errors.Is(err, fault.NoSuchRun) && (isOtherServer || !isInside(id)) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot join the run in %s: %w", runVariable, err)
	}
	fits := target == "" || strings.EqualFold(target, run.Target) || strings.EqualFold(target, run.Branch)
	switch {
	case fits && run.State == spec.RunOpen:
		return &run, nil
	case !isInside(id) || run.State == spec.RunCommitted:
		return nil, nil
	case !fits:
		return nil, term.UsageErrorf("a run on %s cannot join the enclosing run %s, which is on %s; "+
			"for a run that lands by itself, unset %s", target, run.ID, run.Target, runVariable)
	}
	return nil, runStateErrorf("cannot join the enclosing run %s: it has failed", run.ID)
}
