package retention

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// tablesPerExpiry keeps a commit short enough to get its turn among a busy branch's writers.
const tablesPerExpiry = 500

// ExpireSnapshots expires a branch's snapshots, in a housekeeping commit for each few hundred tables.
// It deletes no file, and passes over the tables that the caller may not write.
func (k *Keeper) ExpireSnapshots(ctx context.Context, branch string, request spec.ExpireRequest) (spec.Expiry, error) {
	if request.DryRun {
		ctx = branching.WithoutKey(ctx)
	}
	return branching.Idempotent(ctx, k.lake, func(branching.Recorder[spec.Expiry]) (spec.Expiry, error) {
		pins, err := k.findPins(ctx, k.lake.Store().Reader, func(*store.Commit) bool { return true })
		if err != nil {
			return spec.Expiry{}, err
		}
		return expiry{Keeper: k, request: request}.run(branching.WithoutKey(ctx), branch, pins)
	})
}

// ExpireEverywhere is ExpireSnapshots for every active branch but those of open runs. It passes
// over the tables that a branch has not changed: its merge base keeps their snapshots anyway, so
// each idle branch would only gain a metadata file.
func (k *Keeper) ExpireEverywhere(ctx context.Context) error {
	if err := access.Of(ctx).Administer("expire snapshots on every branch"); err != nil {
		return err
	}
	pins, err := k.findPins(ctx, k.lake.Store().Reader, func(*store.Commit) bool { return true })
	if err != nil {
		return err
	}
	for _, p := range pins {
		if p.Kind != store.Branch || p.State != spec.StateActive || p.contained {
			continue
		}
		run, failure := k.lake.Store().OpenRunOn(ctx, p.ID, k.lake.Now().UnixMicro())
		if run == nil && failure == nil {
			_, failure = expiry{Keeper: k, bases: p.bases}.run(ctx, string(p.Name), pins)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// The branch may have been deleted or archived meanwhile.
		if !errors.Is(failure, fault.NoSuchRef) && !errors.Is(failure, fault.Forbidden) {
			err = errors.Join(err, failure)
		}
	}
	return err
}

func (e expiry) run(ctx context.Context, branch string, pins []pin) (spec.Expiry, error) {
	result := spec.Expiry{Status: spec.StatusUpToDate, DryRun: e.request.DryRun, Tables: []spec.TableExpiry{}}
	target, err := ref.Parse(branch)
	if err != nil {
		return result, err
	}
	keys, err := e.tablesToExpire(ctx, target, e.request.Table)
	if err != nil {
		return result, err
	}
	e.forks = forksOf(target.Name, pins)
	// Even without tables one draft is made, which checks that the ref is a branch, and its hash.
	for first := true; first || len(keys) > 0; first = false {
		chunk := keys[:min(len(keys), tablesPerExpiry)]
		keys = keys[len(chunk):]
		tables, err := branching.Write(ctx, e.lake, target, e.request.CommitOptions,
			func(d *branching.Draft) ([]spec.TableExpiry, error) {
				d.OnCommit(func(head *store.Commit) { result.Hash = head.Hash.String() })
				return e.expire(ctx, d, chunk)
			})
		if err != nil {
			return result, err
		}
		result.Tables, e.request.ExpectedHash = append(result.Tables, tables...), ""
	}
	if slices.ContainsFunc(result.Tables, func(t spec.TableExpiry) bool { return t.Error == "" }) {
		result.Status = spec.StatusApplied
	}
	return result, nil
}

func (k *Keeper) tablesToExpire(ctx context.Context, at ref.Ref, only *spec.Identifier) (keys []entry.Key, err error) {
	state, err := k.lake.At(ctx, at)
	if err != nil {
		return nil, err
	}
	if only != nil {
		key, err := entry.Relations.Key(*only)
		if err != nil {
			return nil, err
		}
		e, err := state.Get(ctx, key)
		if err == nil && !e.IsTable() {
			err = fault.NoSuchTable.Errorf("Table does not exist: %s", only)
		}
		return []entry.Key{key}, err
	}
	for item, err := range state.Scan(ctx, "", "") {
		if err != nil {
			return nil, err
		}
		if item.IsTable() {
			keys = append(keys, item.Key)
		}
	}
	return keys, nil
}

// forksOf returns the branches whose merge with their upstream, or with main, involves the named one.
func forksOf(name ref.Name, pins []pin) []pin {
	return slices.DeleteFunc(slices.Clone(pins), func(p pin) bool {
		return len(p.bases) == 0 || !name.IsMain() && p.Name.Key() != name.Key() && p.Upstream.Key() != name.Key()
	})
}

type expiry struct {
	*Keeper
	request spec.ExpireRequest
	forks   []pin
	// bases holds commits whose versions of a table are left as they are.
	bases []*store.Commit
}

func (e expiry) expire(
	ctx context.Context, d *branching.Draft, keys []entry.Key,
) (tables []spec.TableExpiry, err error) {
	d.Origin.Kind = branching.Housekeeping
	snapshots := 0
	for _, key := range keys {
		if refused := d.CanWrite(key); refused != nil && e.request.Table != nil {
			return nil, refused
		} else if refused != nil {
			continue
		}
		expired, err := e.expireTable(ctx, d, key)
		if tableio.IsBadFile(err) {
			expired.Error, err = err.Error(), nil
		}
		if err != nil {
			return nil, err
		}
		if snapshots += expired.Snapshots; expired.Snapshots+expired.Refs > 0 || expired.Error != "" {
			tables = append(tables, expired)
		}
	}
	d.Message = "Expire " + english.Plural(snapshots, "snapshot", "")
	return tables, nil
}

func (e expiry) expireTable(ctx context.Context, d *branching.Draft, key entry.Key) (spec.TableExpiry, error) {
	result := spec.TableExpiry{Identifier: key.Identifier()}
	// The draft depends only on the tables that it changes.
	old, err := d.Head.Get(ctx, key)
	if err != nil || !old.IsTable() {
		return result, err
	}
	if shared, err := e.inBases(ctx, key, old); shared || err != nil {
		return result, err
	}
	table, err := d.Batch.TableOf(ctx, old)
	if err != nil {
		return result, err
	}
	policy := iceberg.ExpiryPolicy{Now: e.lake.Now(), OlderThan: (*time.Duration)(e.request.OlderThan)}
	edit, snapshots, refs := table.Expire(policy)
	if snapshots+refs > 0 && policy.OlderThan == nil {
		if err := e.spareForMerges(ctx, &policy, old, table); err != nil {
			return result, err
		}
		edit, snapshots, refs = table.Expire(policy)
	}
	if snapshots+refs == 0 {
		return result, nil
	}
	expired, err := edit.Finish(old.MetadataLocation, policy.Now)
	if err != nil {
		return result, err
	}
	next, err := d.Batch.PutVersion(ctx, old, expired, entry.Housekeeping)
	if err != nil {
		return result, err
	}
	result.Snapshots, result.Refs = snapshots, refs
	return result, d.Put(ctx, key, next)
}

func (e expiry) inBases(ctx context.Context, key entry.Key, own *entry.Entry) (bool, error) {
	for _, base := range e.bases {
		if collected, err := e.lake.Store().Collected(ctx, base); err != nil {
			return false, err
		} else if collected {
			continue
		}
		if then, err := e.lake.StateOf(base).Get(ctx, key); err != nil || entry.SameContent(then, own) {
			return err == nil, err
		}
	}
	return false, nil
}

// spareForMerges spares the snapshots since each fork at which the branch has changed
// the table, since a merge tells by them what either side did, and the table-level refs
// of that fork, whose removal would clash with the other side's moving them. A branch that
// has not written to the table spares nothing, or one idle branch would keep all of main's past.
func (e expiry) spareForMerges(
	ctx context.Context, policy *iceberg.ExpiryPolicy, own *entry.Entry, table *iceberg.Table,
) error {
	policy.Spared, policy.SparedRefs = map[int64]bool{}, map[string]bool{}
	done := map[string]bool{}
	for _, f := range e.forks {
		for _, base := range f.bases {
			if collected, err := e.lake.Store().Collected(ctx, base); err != nil {
				return err
			} else if collected {
				continue
			}
			then, err := e.lake.StateOf(base).WithUUID(ctx, own.UUID)
			if err != nil {
				return err
			}
			now, err := e.lake.StateOf(f.head).WithUUID(ctx, own.UUID)
			if err != nil {
				return err
			}
			if len(then) == 0 || len(now) == 0 || done[then[0].MetadataLocation] ||
				entry.Unchanged(then[0].Entry, now[0].Entry) {
				continue
			}
			forked, err := e.lake.Files().TableOf(ctx, then[0].Entry)
			if err != nil {
				return err
			}
			done[then[0].MetadataLocation] = true
			for _, s := range table.Unshared(forked).Snapshots {
				policy.Spared[s.ID] = true
			}
			for name := range forked.Refs {
				policy.SparedRefs[name] = true
			}
		}
	}
	return nil
}
