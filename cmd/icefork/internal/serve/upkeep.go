package serve

import (
	"context"
	"sync"
	"time"

	"github.com/spf13/pflag"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/duty"
	"github.com/icefork/icefork/branching/retention"
	"github.com/icefork/icefork/branching/runs"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/server"
	"github.com/icefork/icefork/server/webhook"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// upkeep is the work that a server does unasked. Replicas take turns at it.
type upkeep struct {
	archiving                         branching.Archiving
	sweepInterval                     time.Duration
	expireInterval, gcInterval        time.Duration
	gcRetainHistory, gcMinimumFileAge time.Duration
	webhooks                          []string
	webhookSecret                     string
}

func (u *upkeep) addFlags(flags *pflag.FlagSet) {
	add := func(into *time.Duration, name string, fallback time.Duration, usage string) {
		*into = fallback
		flags.Var((*term.DurationFlag)(into), name, usage)
	}
	defaults := branching.DefaultArchiving()
	add(&u.archiving.After, "archive-after", defaults.After,
		"how long a branch can go without a write before it is archived")
	add(&u.archiving.Reminder, "archive-reminder", defaults.Reminder, "how long before that the reminder goes out")
	add(&u.archiving.Grace, "archive-grace", defaults.Grace, "how long an archived branch keeps its files")
	add(&u.sweepInterval, "sweep-interval", time.Minute, "how often idle branches and the leases of runs are looked at")
	add(&u.expireInterval, "expire-interval", 0, "how often snapshots are expired on all branches; never if not set")
	add(&u.gcInterval, "gc-interval", 0, "how often GC runs and deletes; never if not set")
	add(&u.gcRetainHistory, "gc-retain-history", retention.DefaultRetainHistory, "the history that scheduled GC keeps")
	add(&u.gcMinimumFileAge, "gc-min-file-age", retention.DefaultMinFileAge,
		"the age below which scheduled GC spares a file")
	flags.StringArrayVar(&u.webhooks, "webhook", nil, "a URL to post every event to; repeatable")
	flags.StringVar(&u.webhookSecret, "webhook-secret", "",
		"the key that signs webhooks; the environment variable keeps it out of the process list")
}

// start returns a stop that waits for all the work to end.
func (u *upkeep) start(ctx context.Context, lake *branching.Lake, options *server.Options) (stop func(), err error) {
	ctx = access.AsServer(ctx)
	lake.Archiving = u.archiving
	keeper := options.Keeper
	report := func(name string) func(error) {
		return func(err error) { options.Log.Error("upkeep failed", "work", name, "error", err) }
	}
	// On a full disk this fails, and only a running server can free the disk.
	if err := keeper.MarkOwner(ctx); err != nil {
		report("marking the warehouse")(err)
	}

	senders := make([]*webhook.Sender, len(u.webhooks))
	for i, address := range u.webhooks {
		if senders[i], err = webhook.Open(ctx, lake, address, u.webhookSecret); err != nil {
			return nil, term.UsageErrorf("--webhook and --webhook-secret: %w", err)
		}
	}

	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	endInterrupted := func(end func(context.Context) error) {
		var err error
		defer func() {
			if err != nil && ctx.Err() == nil {
				report("ending an interrupted collection")(err)
			}
		}()
		defer fault.Recover(&err)
		err = end(ctx)
	}
	if lake.Store().IsEmbedded() {
		endInterrupted(keeper.EndLastServersGC)
	} else {
		running.Go(func() { endInterrupted(keeper.EndInterruptedGC) })
	}
	for _, sender := range senders {
		running.Go(func() { sender.Duty(options.Log).Serve(ctx, lake, report("a webhook")) })
	}
	every := func(interval time.Duration, name string, task func(context.Context) error) {
		if interval > 0 {
			running.Go(func() { duty.Duty{Name: name, Interval: interval, Do: task}.Serve(ctx, lake, report(name)) })
		}
	}
	every(u.sweepInterval, "the sweep of runs", runs.New(lake).Sweep)
	every(u.sweepInterval, "the sweep of idle branches", lake.SweepIdleBranches)
	every(u.sweepInterval, "marking the warehouse", keeper.MarkOwner)
	every(u.expireInterval, "snapshot expiry", keeper.ExpireEverywhere)
	every(u.gcInterval, "garbage collection", func(ctx context.Context) error {
		job, err := keeper.Collect(ctx, spec.GCRequest{Apply: true, Retention: spec.Retention{
			RetainHistory: new(spec.Duration(u.gcRetainHistory)), MinFileAge: new(spec.Duration(u.gcMinimumFileAge)),
		}})
		for _, warning := range term.GCWarnings(job) {
			options.Log.Warn("GC left files", "job", job.ID, "reason", warning)
		}
		return err
	})
	return func() {
		cancel()
		running.Wait()
		keeper.Close()
		if err := keeper.MarkOwner(context.WithoutCancel(ctx)); err != nil {
			report("marking the warehouse")(err)
		}
	}, nil
}
