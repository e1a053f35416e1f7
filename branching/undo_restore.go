package branching

import (
	"context"
	"fmt"

	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// RestoreTable sets one table to what a ref holds, or back to one of its own snapshots.
func (l *Lake) RestoreTable(ctx context.Context, branch string, request spec.RestoreTableRequest) (*spec.Outcome, error) {
	return l.undo(ctx, branch, request.CommitOptions, func(d *Draft, outcome *spec.Outcome) error {
		key, err := entry.Relations.Key(request.Table)
		if err != nil {
			return fault.BadRequest.Errorf("table: %w", err)
		}
		if err := d.MayWrite(key); err != nil {
			return err
		}
		notes := map[entry.Key]note{}
		switch fromRef, fromID, fromTag := request.From != "", request.SnapshotID != nil, request.TableTag != ""; {
		case fromRef && !fromID && !fromTag:
			err = l.restoreFromRef(ctx, d, key, request.From, notes)
		case !fromRef && fromID != fromTag:
			err = l.restoreSnapshot(ctx, d, key, request, notes)
		default:
			err = fault.BadRequest.Errorf("a table is restored from exactly one of from, snapshot-id and table-tag")
		}
		if err != nil {
			return err
		}
		return report(ctx, d, outcome, notes)
	})
}

// restoreFromRef also brings back a table that was dropped, with its namespaces.
// One that has been renamed since is restored under the name that is asked for, and never held twice.
func (l *Lake) restoreFromRef(ctx context.Context, d *Draft, key entry.Key, from string, notes map[entry.Key]note) error {
	source, err := l.resolveState(ctx, "from", from)
	if err != nil {
		return err
	}
	past := l.stateFor(ctx, source.commit)
	wanted, err := past.Get(ctx, key)
	if err != nil {
		return err
	}
	present, err := d.Get(ctx, key)
	if err != nil {
		return err
	}
	if wanted == nil {
		then, err := otherName(ctx, d.Head, past, key, present)
		if err != nil {
			return err
		}
		wanted = then.Entry
	}
	if wanted == nil {
		return fault.NoSuchTable.Errorf("Table does not exist: %s, at %s", key, source.ref)
	}
	if uuidOf(present) != wanted.UUID {
		now, err := otherName(ctx, past, d.Head, key, wanted)
		if err != nil {
			return err
		}
		if now.Entry != nil && !d.rights.Reads(namespaceOf(now.Key)) {
			return d.refuseHidden()
		}
		if now.Entry != nil {
			return fault.AlreadyExists.Errorf("%s has since been renamed to %s: restore it under that name, or rename it back first", key, now.Key)
		}
	}
	d.Message, d.source = fmt.Sprintf("Restore %s from %s", key, describe(source)), source.commit
	if err := reviveNamespaces(ctx, d, past, key); err != nil {
		return err
	}
	return putBack(ctx, d, key, wanted, notes)
}

func reviveNamespaces(ctx context.Context, d *Draft, past State, key entry.Key) error {
	for parent := key.Parent(); parent != ""; parent = parent.Parent() {
		if present, err := d.Head.Get(ctx, parent); present != nil || err != nil {
			return err
		}
		namespace, err := past.Get(ctx, parent)
		if err == nil {
			err = d.Put(ctx, parent, namespace)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// restoreSnapshot is Iceberg's rollback: the schema stays, and so do later snapshots.
func (l *Lake) restoreSnapshot(ctx context.Context, d *Draft, key entry.Key, request spec.RestoreTableRequest, notes map[entry.Key]note) error {
	present, err := d.Get(ctx, key)
	if err != nil {
		return err
	}
	last := present
	if last == nil {
		if last, err = l.beforeDrop(ctx, d, key); err != nil {
			return err
		}
	}
	if !last.IsTable() {
		return fault.NoSuchTable.Errorf("Table does not exist: %s; if it was dropped long ago, restore it from a ref", key)
	}
	table, err := d.Batch.TableOf(ctx, last)
	if err != nil {
		return err
	}
	tag, tagged := table.Refs[request.TableTag]
	id := tag.SnapshotID
	switch {
	case request.SnapshotID != nil:
		id = *request.SnapshotID
	case !tagged:
		return fault.NotFound.Errorf("%s has no table-level tag %.100q", key, request.TableTag)
	}
	if table.Snapshot(id) == nil {
		return fault.NotFound.Errorf("%s has no snapshot %d; if that has expired, restore from a ref that still holds it", key, id)
	}
	edit := table.Edit()
	if err := edit.SetCurrent(id); err != nil {
		return err
	}
	restored, err := edit.Finish(last.MetadataLocation, l.now())
	if err == nil && restored != table {
		last, err = d.Batch.PutVersion(ctx, last, restored, entry.NewLineage)
	}
	if err != nil {
		return err
	}
	d.Message = fmt.Sprintf("Restore %s to snapshot %d", key, id)
	return putBack(ctx, d, key, last, notes)
}

// beforeDrop returns the last entry that the branch had at key, and revives its namespaces. It looks a bounded way back.
func (l *Lake) beforeDrop(ctx context.Context, d *Draft, key entry.Key) (*entry.Entry, error) {
	c := d.head
	for range min(c.Depth, maxScannedCommits) {
		var err error
		if c, err = l.store.Commit(ctx, c.ParentID); err != nil {
			return nil, err
		}
		if collected, err := l.store.View().Collected(ctx, c); collected || err != nil {
			return nil, err
		}
		last, err := l.stateOf(c).Get(ctx, key)
		if err != nil {
			return nil, err
		}
		if last == nil {
			continue
		}
		if renamed, err := d.Head.keysOf(ctx, last.UUID); len(renamed) > 0 || err != nil {
			return nil, err
		}
		d.takenUp = c
		return last, reviveNamespaces(ctx, d, l.stateFor(ctx, c), key)
	}
	return nil, nil
}
