package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// Polls start fast, since a small lake is collected at once.
	gcFirstPoll, gcLongestPoll = 20 * time.Millisecond, time.Second
	gcProgressInterval         = 5 * time.Second
)

// tableHistory is one --table. Its name is resolved once there is a server to ask.
type tableHistory struct {
	name   []string
	retain spec.Duration
}

func newGCCommand(a *app) *cobra.Command {
	var (
		request spec.GCRequest
		tables  []tableHistory
		id      string
	)
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Delete the files that nothing needs; a dry run unless --apply",
		Long: `Delete the files that no branch, tag or recent commit needs. Without --apply it only counts them.
Older commits stay in the log, but can no longer be read. The job runs on the server, and outlives this command.
If it fails, or leaves files that storage would not delete, the exit status is 1.`,
		Example: "  icefork gc\n  icefork gc --apply --retain-history 14d\n  icefork gc --apply --table crm.people=0s",
		Args:    arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) (err error) {
			var job spec.GCJob
			if id != "" {
				job, err = a.client.GC(ctx, id)
			} else {
				job, err = a.startGC(ctx, request, tables)
			}
			if err != nil {
				return err
			}
			if job, err = a.followGC(ctx, job); err != nil {
				return err
			}
			return a.answerOrFail(job, job.State != spec.JobSucceeded || job.LeftCount > 0, func() { a.printGC(job) })
		}),
	}
	cmd.Flags().BoolVar(&request.Apply, "apply", false, "delete the files, which cannot be undone")
	addRetentionFlags(cmd, &request.Retention)
	cmd.Flags().Var(checkedFlag{"NAME=DURATION", func(text string) error {
		table, err := parseTableHistory(text)
		tables = append(tables, table)
		return err
	}}, "table", "keep a shorter history of this table (repeatable)")
	cmd.Flags().BoolVar(&request.ConfirmOwner, "confirm-owner", false,
		"this server's database is the only one that uses its tables' folders, though another may have written there")
	cmd.Flags().Var(nonBlank(&id, "ID"), "job", "follow a collection that has been started")
	for _, name := range []string{"apply", "retain-history", "min-file-age", "table", "confirm-owner"} {
		cmd.MarkFlagsMutuallyExclusive("job", name)
	}
	return cmd
}

func parseTableHistory(text string) (table tableHistory, err error) {
	name, length, found := cutOutsideQuotes(text, '=')
	if !found {
		return table, errors.New("write it as NAME=DURATION, as in crm.people=0s")
	}
	if table.name, err = spec.SplitName(name); err == nil {
		table.retain, err = spec.ParseDuration(length)
	}
	return table, err
}

func (a *app) startGC(ctx context.Context, request spec.GCRequest, tables []tableHistory) (spec.GCJob, error) {
	for _, t := range tables {
		table, err := a.table(ctx, t.name)
		if err != nil {
			return spec.GCJob{}, err
		}
		request.Tables = append(request.Tables, spec.TableRetention{Table: table, RetainHistory: &t.retain})
	}
	if err := ctx.Err(); err != nil {
		return spec.GCJob{}, err
	}
	// An interrupt waits for the answer, or a job would run whose id nobody knows.
	return a.client.StartGC(context.WithoutCancel(ctx), request)
}

// followGC polls until the job ends. It notes each new phase, and the counts every few seconds.
func (a *app) followGC(ctx context.Context, job spec.GCJob) (spec.GCJob, error) {
	var (
		id, notedPhase = job.ID, ""
		notedAt        time.Time
	)
	for pause := gcFirstPoll; job.State == spec.JobRunning; pause = min(2*pause, gcLongestPoll) {
		if job.Phase != notedPhase || time.Since(notedAt) >= gcProgressInterval {
			a.notes.line("Collection %s: %s", id, gcProgress(job))
			notedPhase, notedAt = job.Phase, time.Now()
		}
		sleep(ctx, pause)
		err := a.persist(ctx, pollPatience, func() (err error) {
			job, err = a.client.GC(ctx, id)
			return err
		})
		switch {
		case err != nil && ctx.Err() != nil:
			return job, fault.Unavailable.Errorf(
				"interrupted, but the collection goes on\nFollow it again with: icefork gc --job %s", id)
		case err != nil:
			return job, fmt.Errorf("%w\nThe collection may be going on. Follow it again with: icefork gc --job %s", err, id)
		}
	}
	return job, nil
}

func gcProgress(job spec.GCJob) string {
	if job.ListedFiles == 0 {
		return job.Phase
	}
	done := "to free"
	if job.Apply {
		done = "freed"
	}
	return fmt.Sprintf("%s, %s looked at, %s %s (%s)",
		job.Phase, count(job.ListedFiles, "file"), humanize.Comma(job.Files), done, formatBytes(job.Bytes))
}

// gcWarnings tells of the garbage that a job did not free.
func gcWarnings(job spec.GCJob) (warnings []string) {
	for _, folder := range job.Spared {
		warnings = append(warnings, fmt.Sprintf("%s is left alone, since %s", folder.Location, folder.Reason))
	}
	if more := job.SparedCount - int64(len(job.Spared)); more > 0 {
		warnings = append(warnings, fmt.Sprintf("the same goes for %s", count(more, "more folder")))
	}
	for _, left := range job.Left {
		warnings = append(warnings, fmt.Sprintf("%s is left for the next collection: %s", left.Location, left.Error))
	}
	if more := job.LeftCount - int64(len(job.Left)); more > 0 {
		warnings = append(warnings, fmt.Sprintf("the same goes for %s more", humanize.Comma(more)))
	}
	return warnings
}

func (a *app) printGC(job spec.GCJob) {
	freed := fmt.Sprintf("%s in %s, and %s",
		formatBytes(job.Bytes), count(job.Files, "file"), count(job.TreeNodes, "tree node"))
	for _, warning := range gcWarnings(job) {
		a.notes.line("warning: %s", warning)
	}
	switch {
	case job.State != spec.JobSucceeded:
		a.notes.text("", fmt.Sprintf("icefork: the collection %s failed: %s", job.ID, job.Error))
		if job.Apply && job.Files+job.TreeNodes > 0 {
			a.notes.line("It had freed %s.", freed)
		}
	case job.Apply:
		a.out.line("Freed %s.", freed)
		a.out.line("Kept %s, and the history since %s.", count(job.KeptFiles, "needed file"), formatDate(job.Horizon))
	default:
		a.out.line("Would free %s.", freed)
		for _, location := range job.Sample {
			a.out.line("  %s", location)
		}
		if more := job.Files - int64(len(job.Sample)); more > 0 {
			a.out.line("  and %s more", humanize.Comma(more))
		}
		a.out.line("Would keep %s, and the history since %s.", count(job.KeptFiles, "needed file"), formatDate(job.Horizon))
		a.out.line("Nothing was deleted. To do it, repeat with --apply.")
	}
}
