package branching

import (
	"context"
	"errors"
	"slices"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// errStale says that something which a draft read has changed since.
var errStale = errors.New("the draft is out of date")

// patientAttempts is how often a write is redone before it asks for the branch to itself.
const patientAttempts = 3

// Write is the one way to change a branch.
//
// It calls prepare on the branch's head, holds the draft to the branch's rules, makes
// the files that the draft wrote durable, and commits if everything that the draft read is unchanged. If not,
// it starts again, so prepare may run many times and must touch nothing but the
// draft. A draft that changes nothing makes no commit.
//
// A repeat of a request with an idempotency key gets the first result, which
// must therefore survive a trip through JSON.
func Write[T any](ctx context.Context, l *Lake, target ref.Ref, options spec.CommitOptions, prepare func(*Draft) (T, error)) (T, error) {
	caller := callerOf(ctx).with(options)
	if options.DryRun {
		caller.IdempotencyKey = ""
	}
	ctx = WithCaller(ctx, caller)
	return Once(ctx, l, func(record Recorder[T]) (result T, err error) {
		expected, err := parseExpectation(options.ExpectedHash)
		if err != nil {
			return result, err
		}
		var held []claim
		release := func() {}
		defer func() { release() }()
		for attempt := 0; ; attempt++ {
			d, err := l.newDraft(ctx, target, expected)
			if err != nil {
				return result, err
			}
			if result, err = prepare(d); err != nil {
				if attempt < patientAttempts && l.lostToGC(ctx, d, err) {
					continue
				}
				return result, err
			}
			transitions := d.transitions()
			if err := l.guard(ctx, d, transitions); err != nil {
				return result, err
			}
			if options.DryRun || len(transitions) == 0 && d.merge == nil && d.also == nil {
				d.landed(d.head)
				return result, nil
			}
			if claims := d.claims(attempt >= patientAttempts); !slices.Equal(claims, held) {
				release()
				var waited bool
				if release, waited, err = l.turns.take(ctx, claims); err != nil {
					return result, err
				}
				if held = claims; waited {
					continue
				}
			}
			if err := d.Batch.Flush(ctx); err != nil {
				return result, err
			}
			err = l.store.Write(ctx, func(tx *store.Tx) error {
				if err := l.land(ctx, tx, d, transitions, expected); err != nil {
					return err
				}
				return record(tx, result)
			})
			if !errors.Is(err, errStale) {
				return result, err
			}
		}
	})
}

// Writable returns the state at target, or fails as a direct write to key would if none is allowed there.
func (l *Lake) Writable(ctx context.Context, target ref.Ref, key entry.Key) (State, error) {
	d, err := l.newDraft(ctx, target, "")
	if err != nil {
		return State{}, err
	}
	if err := d.MayWrite(key); err != nil {
		return State{}, err
	}
	rules, err := rulesOf(d.branch)
	if err != nil {
		return State{}, err
	}
	return d.Head.seenBy(d.rights), checkDirectWrite(d.branch, rules, key)
}

func (l *Lake) newDraft(ctx context.Context, target ref.Ref, expected expectation) (*Draft, error) {
	rights := access.Of(ctx)
	found, err := l.resolve(ctx, target)
	switch {
	case err != nil:
		return nil, err
	case !target.IsBareName():
		return nil, fault.Forbidden.Errorf("%q is read-only, since it names a commit and not a branch: create a branch from it, and write there", target)
	case found.named.Kind != store.Branch:
		return nil, fault.Forbidden.Errorf("%q is read-only, since it is a tag: create a branch from it, and write there", target)
	case CheckActive(found.named) != nil:
		return nil, CheckActive(found.named)
	case !rights.WritesOn(outline(found.named)) && !rights.Merges(outline(found.named)):
		return nil, rights.Refuse("change "+string(found.named.Name), "the write or merge privilege on that branch")
	}
	return &Draft{
		rights: rights, horizonSetAt: l.horizonSetAt.Load(),
		Head: l.stateOf(found.commit), Batch: l.files.NewBatch(),
		branch: found.named, head: found.commit,
		reads: map[entry.Key]*entry.Entry{}, edits: map[entry.Key]*entry.Entry{},
		landed: func(*store.Commit) {},
	}, expected.check(found.named)
}

// expectation is the hash that a caller believes a ref to have. Empty means any.
type expectation ref.HashPrefix

func parseExpectation(text string) (expectation, error) {
	if text == "" {
		return "", nil
	}
	prefix, err := ref.ParseHashPrefix(text)
	if err != nil {
		return "", fault.BadRequest.Errorf("expected-hash: %w", err)
	}
	return expectation(prefix), nil
}

func (e expectation) check(r *store.Ref) error {
	if head := ref.Hash(r.HeadHash); e != "" && !ref.HashPrefix(e).Matches(head) {
		return fault.HeadMoved.Errorf("%s is at %s, not at the expected %s; nothing was changed", r.Name, head.Short(), e)
	}
	return nil
}
