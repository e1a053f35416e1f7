package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// runCommit is how a run is to be committed.
type runCommit struct {
	request spec.CommitRunRequest
	takes   []take
	// patience is how long to go on asking a server that fails or does not answer.
	patience time.Duration
}

func (c *runCommit) addFlags(cmd *cobra.Command) {
	addStrategyFlags(cmd, &c.request.MergeOptions)
	addTakeFlag(cmd, &c.takes)
	c.patience = 2 * time.Minute
	cmd.Flags().Var((*durationFlag)(&c.patience), "retry-for",
		"how long to repeat the commit while the server fails or does not answer")
}

// commitRun repeats its call through lost connections and 5xx, which is safe: a run lands only once.
func (a *app) commitRun(ctx context.Context, id string, commit runCommit) (run spec.Run, err error) {
	err = a.persist(ctx, commit.patience, func() (err error) {
		request := commit.request
		request.Resolutions, err = a.resolutions(ctx, commit.takes,
			func(resolutions []spec.Resolution) (spec.Outcome, error) {
				trial := request
				trial.DryRun, trial.Resolutions = true, resolutions
				_, err := a.client.CommitRun(ctx, id, trial)
				if errors.Is(err, fault.RuleViolation) {
					err = nil // for the real call to find, which fails the run
				}
				return spec.Outcome{}, err
			})
		if err == nil {
			run, err = a.client.CommitRun(ctx, id, request)
		}
		return err
	})
	if isTransient(err) && !commit.request.DryRun {
		err = fmt.Errorf("%w\nThe run has landed whole or not at all. To see which: icefork runs show %s",
			err, engines.ShellQuote(id))
	}
	return run, err
}

// runStateErrorf words a refusal as the server's own for a run in the wrong state.
func runStateErrorf(format string, args ...any) error {
	return &spec.Failure{
		Detail: spec.ErrorDetail{Message: fmt.Sprintf(format, args...), Type: fault.RunState, Code: http.StatusConflict},
	}
}

func newRunsCommitCommand(a *app) *cobra.Command {
	var commit runCommit
	cmd := &cobra.Command{
		Use:   "commit [ID]",
		Short: "Merge a run into its target, and delete its branch",
		Long: `Merge a run into its target, and delete its branch. Repeating it is safe.
A conflict, a broken rule or, in a strict run, a failed check fails the run, and the exit status is 3.`,
	}
	a.withRunID(cmd, func(ctx context.Context, id string) error {
		run, err := a.commitRun(ctx, id, commit)
		if err == nil {
			return a.answer(run, func() { a.printCommittedRun(run) })
		}
		if !a.json && (exitStatus(err) == exitConflict || errors.Is(err, fault.RunState)) {
			if failed, lookErr := a.client.Run(ctx, id); lookErr == nil && failed.State == spec.RunFailed {
				printFailedRun(a.notes, cmd, failed)
				return statusError{exitStatus(err), errReported}
			}
		}
		return err
	})
	commit.addFlags(cmd)
	addCommitFlags(cmd, &commit.request.CommitOptions)
	return cmd
}
