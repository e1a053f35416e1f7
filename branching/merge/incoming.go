package merge

import (
	"context"
	"maps"
	"slices"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/history"
	"github.com/icefork/icefork/branching/store"
)

// incoming is the commits that head has and known lacks. None has a generation below floor.
type incoming struct {
	head  *store.Commit
	known []*store.Commit
	floor int64
	// branchID is the ref that the source was named by, or 0.
	branchID int64
}

func (in incoming) bringsWorkOf(ctx context.Context, h history.Reader, run store.RunHead) (bool, error) {
	first, err := branching.FirstCommitOfRun(ctx, h, run)
	if first == nil {
		return false, err
	}
	brought, err := history.Latest(ctx, h, in.head, in.known, []store.Position{first.Position()})
	return len(brought) > 0, err
}

// failedChecks returns, in order of name, the checks whose latest verdict is a failure. A pass clears a failure only
// from the same commit or a later one, whenever it was reported.
func (in incoming) failedChecks(ctx context.Context, from store.Reader) (holding []store.Check, err error) {
	all, err := from.FailedChecks(ctx, in.floor, in.head.Generation, in.branchID)
	if err != nil {
		return nil, err
	}
	byName := map[string]map[int64]store.Check{}
	for _, check := range all {
		if byName[check.Name] == nil {
			byName[check.Name] = map[int64]store.Check{}
		}
		byName[check.Name][check.CommitID] = check
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		check, err := in.latestFailure(ctx, from, name, byName[name])
		if err != nil {
			return nil, err
		}
		if check != nil {
			holding = append(holding, *check)
		}
	}
	return holding, nil
}

// latestFailure returns the failure of one check that holds, or nil. Most failures are those of other branches.
func (in incoming) latestFailure(
	ctx context.Context, from store.Reader, name string, failures map[int64]store.Check,
) (*store.Check, error) {
	early, err := in.earlyFailure(ctx, from, failures)
	if err != nil {
		return nil, err
	}
	var positions []store.Position
	for id, check := range failures {
		if check.Generation != 0 {
			positions = append(positions, store.Position{CommitID: id, Generation: check.Generation})
		}
	}
	latest, err := history.Latest(ctx, from, in.head, in.known, positions)
	if err != nil || len(latest) == 0 && early == nil {
		return nil, err
	}
	if positions, err = from.CommitsWithCheck(ctx, name, in.floor, in.head.Generation); err != nil {
		return nil, err
	}
	if latest, err = history.Latest(ctx, from, in.head, in.known, positions); err != nil || len(latest) == 0 {
		return early, err
	}
	for _, id := range latest {
		if check, failed := failures[id]; failed {
			return &check, nil
		}
	}
	return nil, nil
}

// earlyFailure returns a failure from before the first commit of a run that the source is, or has work of, or nil.
func (in incoming) earlyFailure(
	ctx context.Context, from store.Reader, failures map[int64]store.Check,
) (*store.Check, error) {
	for _, id := range slices.Sorted(maps.Keys(failures)) {
		check := failures[id]
		if check.Generation != 0 {
			continue
		}
		if id == in.branchID {
			return &check, nil
		}
		run, err := from.RunHeadOf(ctx, id)
		if err != nil {
			return nil, err
		}
		if run == nil {
			continue
		}
		if brings, err := in.bringsWorkOf(ctx, from, *run); brings || err != nil {
			return &check, err
		}
	}
	return nil, nil
}
