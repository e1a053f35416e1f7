package retention

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

// ownerMark lies in the warehouse, and names a late commit of the database that
// writes there. A database that lacks that commit is another one, or was
// restored from before it, and would take the newer files for garbage.
type ownerMark struct {
	Commit string `json:"commit"`
	// Event and EventAt name a late event too, since a new tag or branch keeps files without making a commit.
	Event   int64 `json:"event,omitempty"`
	EventAt int64 `json:"event-at,omitempty"`
	// Contested is set by a database that found another's mark. Both may have written since, so neither may collect.
	Contested bool `json:"contested,omitempty"`
}

func (k *Keeper) markLocation() string {
	return k.lake.Files().Warehouse().Root() + "/.icefork-owner.json"
}

// readMark also reports whether the mark is this database's. A warehouse without one is anyone's.
func (k *Keeper) readMark(ctx context.Context) (mark ownerMark, ours bool, err error) {
	const maxMarkBytes = 4096
	data, err := k.lake.Files().Warehouse().Read(ctx, k.markLocation(), maxMarkBytes)
	if errors.Is(err, fault.NotFound) {
		return mark, true, nil
	}
	if err != nil || json.Unmarshal(data, &mark) != nil || mark.Contested {
		return mark, false, err
	}
	hash, malformed := ref.ParseHashPrefix(mark.Commit)
	if malformed != nil {
		return mark, false, nil
	}
	ids, err := k.lake.Store().CommitIDs(ctx, hash)
	if ours = len(ids) > 0; ours && mark.Event != 0 {
		ours, err = k.lake.Store().HasEvent(ctx, mark.Event, mark.EventAt)
	}
	return mark, ours, err
}

func (k *Keeper) writeMark(ctx context.Context, old, mark ownerMark) error {
	if mark == old {
		return nil
	}
	data, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return k.lake.Files().Warehouse().Write(ctx, k.markLocation(), data)
}

func (k *Keeper) claim(ctx context.Context, old ownerMark) error {
	newest, err := k.lake.Store().NewestCommit(ctx)
	if err != nil {
		return err
	}
	mark := ownerMark{Commit: newest.String()}
	if mark.Event, mark.EventAt, err = k.lake.Store().NewestEvent(ctx); err != nil {
		return err
	}
	return k.writeMark(ctx, old, mark)
}

// MarkOwner brings the warehouse's mark up to date, or contests one that is not this database's.
func (k *Keeper) MarkOwner(ctx context.Context) error {
	k.markMu.Lock()
	defer k.markMu.Unlock()
	mark, ours, err := k.readMark(ctx)
	switch {
	case err != nil:
		return err
	case ours:
		return k.claim(ctx, mark)
	}
	return k.writeMark(ctx, mark, ownerMark{Commit: mark.Commit, Contested: true})
}

// checkOwner lets a dry run through, since that is how an operator sees what confirming would cost.
func (k *Keeper) checkOwner(ctx context.Context, request spec.GCRequest) error {
	if !request.Apply {
		return nil
	}
	// A restored database cannot go by the mark, which may be from before its backup though files are not.
	backupAt, err := k.lake.Store().View().GCHold(ctx)
	switch {
	case err != nil:
		return err
	case backupAt != nil && !request.ConfirmOwner:
		return fault.GCRefused.Errorf("this database was restored from a backup of %s, and would take newer files for garbage. "+
			"Register the tables that you want back, look at a dry run, and repeat with confirm-owner", time.UnixMicro(*backupAt).UTC().Format(time.RFC3339))
	}
	if err := k.checkMark(ctx, request.ConfirmOwner); err != nil || backupAt == nil {
		return err
	}
	return k.lake.Store().Write(ctx, (*store.Tx).ReleaseGCHold)
}

func (k *Keeper) checkMark(ctx context.Context, confirmed bool) error {
	k.markMu.Lock()
	defer k.markMu.Unlock()
	mark, ours, err := k.readMark(ctx)
	switch {
	case err != nil:
		return err
	case ours || confirmed:
		return k.claim(ctx, mark)
	}
	return fault.GCRefused.Errorf("another database, or a later state of this one, has written to the warehouse, and its files would be taken for garbage. " +
		"If this database was restored or copied and is now the only one, look at a dry run, and repeat with confirm-owner")
}
