package main

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

const (
	eventsInterval = time.Second
	// pollPatience lets a command that polls live through a restart of the server.
	pollPatience = 2 * time.Minute
)

func newEventsCommand(a *app) *cobra.Command {
	var (
		after  int64
		follow bool
	)
	cmd := &cobra.Command{
		Use:     "events",
		Short:   "List what happened to branches and tags, oldest first",
		Example: "  icefork events --after 1200\n  icefork events --follow --json",
		Args:    arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			switch {
			case follow:
				return a.followEvents(ctx, after)
			case a.json:
				events, err := collect(a.client.Events(ctx, after))
				if err != nil {
					return err
				}
				return a.out.json(spec.EventList{Events: events})
			}
			return a.printEvents(ctx, &after)
		}),
	}
	cmd.Flags().Var(checkedFlag{"ID", func(text string) (err error) {
		if after, err = strconv.ParseInt(text, 10, 64); err != nil || after < 0 {
			return errors.New("it is not the id of an event")
		}
		return nil
	}}, "after", "only those that follow the event with this id")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false,
		"wait for more, until interrupted; with --json, each event is an object of its own")
	return cmd
}

// followEvents takes an interrupt as its normal end. Only a server that has answered once is waited for.
func (a *app) followEvents(ctx context.Context, after int64) error {
	poll := func() error { return a.printEvents(ctx, &after) }
	err := poll()
	for err == nil && sleep(ctx, eventsInterval) {
		err = a.persist(ctx, pollPatience, poll)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// printEvents moves *after past each event that it prints, so that a repeat prints none twice.
func (a *app) printEvents(ctx context.Context, after *int64) error {
	for e, err := range a.client.Events(ctx, *after) {
		if err == nil {
			err = a.answer(e, func() {
				a.out.line("%-6d %s  %-16s  %s  %s%s",
					e.ID, e.Time.Local().Format(time.RFC3339), e.Type, shortHash(e.Hash), cmp.Or(e.Branch, e.Tag), eventDetail(e))
			})
		}
		if err = cmp.Or(err, a.out.err); err != nil {
			return err
		}
		*after = e.ID
	}
	return nil
}

func eventDetail(e spec.Event) string {
	switch {
	case e.RenamedFrom != "":
		return " (was " + e.RenamedFrom + ")"
	case e.ArchiveAt != nil:
		return " (to be archived on " + formatDate(*e.ArchiveAt) + ")"
	case e.Error != "":
		return ": " + e.Error
	}
	return ""
}
