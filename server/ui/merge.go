package ui

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/labstack/echo/v4"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// proposal is a merge as the compare page shows it, and as its button sends it back.
type proposal struct {
	Source, Target         string
	SourceHash, TargetHash string
	// Forward makes it a fast-forward of the target.
	Forward bool
	spec.MergeOptions
}

func readProposal(c echo.Context) proposal {
	return proposal{
		Source: typed(c, "source"), Target: cmp.Or(typed(c, "target"), mainBranch),
		Forward:      c.FormValue("fast-forward") != "",
		MergeOptions: spec.MergeOptions{Granularity: c.FormValue("granularity"), OnConflict: c.FormValue("on-conflict")},
	}
}

// PinnedSource stays the commit that was shown, whatever is written to the source.
func (p proposal) PinnedSource() string { return pin(p.Source, p.SourceHash) }

// Message is the lake's own, but for the hash that pins the source.
func (p proposal) Message() string {
	if p.Forward {
		return fmt.Sprintf("Fast-forward %s to the latest of %s", p.Target, labelOf(p.Source))
	}
	return fmt.Sprintf("Merge %s into %s", labelOf(p.Source), p.Target)
}

// Choices are the resolutions, for a hidden field.
func (p proposal) Choices() (string, error) {
	encoded, err := json.Marshal(p.Resolutions)
	return string(encoded), err
}

func (s *site) carryOut(
	ctx context.Context, p proposal, options spec.CommitOptions, deleteSource bool,
) (*spec.Outcome, error) {
	if p.Forward {
		return s.merges.FastForward(ctx, p.Target, spec.FastForwardRequest{
			From: p.PinnedSource(), MergeOptions: p.MergeOptions, CommitOptions: options,
		})
	}
	return s.merges.Merge(ctx, p.Target, spec.MergeRequest{
		Source: p.PinnedSource(), DeleteSource: deleteSource, MergeOptions: p.MergeOptions, CommitOptions: options,
	})
}

func readPostedProposal(c echo.Context) (p proposal, err error) {
	p = readProposal(c)
	if p.SourceHash, err = shownHash(c, "source-hash"); err != nil {
		return p, err
	}
	if p.TargetHash, err = shownHash(c, "target-hash"); err != nil {
		return p, err
	}
	choices, err := exactValue(c, "resolutions")
	if err == nil && choices != "" && json.Unmarshal([]byte(choices), &p.Resolutions) != nil {
		err = fault.BadRequest.Errorf("the form's resolutions are malformed: load its page again")
	}
	return p, err
}

func (s *site) merge(c echo.Context) error {
	ctx := c.Request().Context()
	p, err := readPostedProposal(c)
	if err != nil {
		return err
	}
	moved := func(at, hash string) bool {
		now, err := s.queries.Commit(ctx, at)
		return err == nil && now.Hash != hash
	}
	options := spec.CommitOptions{ExpectedHash: p.TargetHash, Message: cmp.Or(typed(c, "message"), p.Message())}
	outcome, err := s.carryOut(ctx, p, options, c.FormValue("delete-source") != "")
	switch {
	case errors.Is(err, fault.HeadMoved) && moved(p.Target, p.TargetHash):
		return goBack(c, "target-moved")
	case errors.Is(err, fault.HeadMoved):
		return goBack(c, "source-moved")
	case err != nil:
		return err
	case moved(p.Source, p.SourceHash):
		return seeOutcome(c, p.Target, outcome, "merged-as-shown")
	case p.Forward:
		return seeOutcome(c, p.Target, outcome, "forwarded")
	}
	return seeOutcome(c, p.Target, outcome, "merged")
}
