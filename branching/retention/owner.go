package retention

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	maxMarkBytes = 4096
	howToConfirm = "If this database is now the only one that uses it, look at a dry run, and repeat with confirm-owner"
)

// ownerMark lies in each root that GC deletes in, and names a late commit of the database that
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

// foundMark is what a root says of its owner. A root without a mark is anyone's.
type foundMark struct {
	ownerMark
	location string
	ours     bool
}

// findMark looks under two names. A warehouse has one mark, whoever uses it. Unrelated lakes may share an
// allowed location, so the mark there is named for the lake's first commit, which only its copies have too.
func (k *Keeper) findMark(ctx context.Context, root string) (foundMark, error) {
	first, err := k.lake.Store().FirstCommit(ctx)
	if err != nil {
		return foundMark{}, err
	}
	ofWarehouse := asFolder(root) + ".icefork-owner.json"
	ofLake := fmt.Sprintf("%s.icefork-owner-%.16s.json", asFolder(root), first)
	files := k.lake.Files().Warehouse()
	for _, location := range []string{ofLake, ofWarehouse} {
		data, err := files.Read(ctx, location, maxMarkBytes)
		if errors.Is(err, fault.NotFound) {
			continue
		}
		if err != nil {
			return foundMark{}, err
		}
		found := foundMark{location: location}
		if json.Unmarshal(data, &found.ownerMark) == nil {
			found.ours, err = k.isOurs(ctx, found.ownerMark)
		}
		return found, err
	}
	if root == files.Root() {
		return foundMark{location: ofWarehouse, ours: true}, nil
	}
	return foundMark{location: ofLake, ours: true}, nil
}

func (k *Keeper) isOurs(ctx context.Context, mark ownerMark) (bool, error) {
	hash, malformed := ref.ParseHashPrefix(mark.Commit)
	if mark.Contested || malformed != nil {
		return false, nil //nolint:nilerr // such a mark is nobody's
	}
	ids, err := k.lake.Store().CommitIDs(ctx, hash)
	if err != nil || len(ids) == 0 {
		return false, err
	}
	if mark.Event == 0 {
		return true, nil
	}
	return k.lake.Store().HasEvent(ctx, mark.Event, mark.EventAt)
}

func (k *Keeper) writeMark(ctx context.Context, old foundMark, mark ownerMark) error {
	if mark == old.ownerMark {
		return nil
	}
	data, err := json.Marshal(mark)
	if err != nil {
		return err
	}
	return k.lake.Files().Warehouse().Write(ctx, old.location, data)
}

func (k *Keeper) claim(ctx context.Context, old foundMark) error {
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

// markedRoots returns the roots in which GC would delete, and the warehouse even if it is empty.
func (k *Keeper) markedRoots(ctx context.Context) ([]store.Root, error) {
	roots, err := k.sweptRoots(ctx)
	own := k.lake.Files().Warehouse().Root()
	if err != nil || hasRoot(roots, own) {
		return roots, err
	}
	return append(roots, store.Root{Location: own, Confirmed: true}), nil
}

// MarkOwner brings the mark of each root up to date, or contests one that is not this database's.
func (k *Keeper) MarkOwner(ctx context.Context) error {
	if err := access.Of(ctx).Administer("mark the warehouse"); err != nil {
		return err
	}
	k.markMu.Lock()
	defer k.markMu.Unlock()
	roots, err := k.markedRoots(ctx)
	for _, root := range roots {
		err = errors.Join(err, k.markRoot(ctx, root.Location))
	}
	return err
}

func (k *Keeper) markRoot(ctx context.Context, root string) error {
	found, err := k.findMark(ctx, root)
	if err != nil {
		return err
	}
	if found.ours {
		return k.claim(ctx, found)
	}
	return k.writeMark(ctx, found, ownerMark{Commit: found.Commit, Contested: true})
}

// checkOwner lets a dry run through, since that is how an operator sees what confirming would cost.
func (k *Keeper) checkOwner(ctx context.Context, request spec.GCRequest) error {
	if !request.Apply {
		return nil
	}
	k.markMu.Lock()
	defer k.markMu.Unlock()
	roots, err := k.markedRoots(ctx)
	if err != nil {
		return err
	}
	if request.ConfirmOwner {
		err = k.confirm(ctx, roots)
	} else {
		err = k.checkConfirmed(ctx, roots)
	}
	if err != nil {
		return err
	}
	for _, root := range roots {
		found, err := k.findMark(ctx, root.Location)
		if err != nil {
			return err
		}
		if !found.ours && !request.ConfirmOwner {
			return fault.GCRefused.Errorf("another database, or a later state of this one, has written to %s, "+
				"and its files would be taken for garbage. %s", root.Location, howToConfirm)
		}
		// The mark is for other databases, and a full disk must not stop the job that frees it.
		// The server's next MarkOwner reports a failure that lasts.
		_ = k.claim(ctx, found)
	}
	return nil
}

// checkConfirmed refuses a database that cannot go by the marks, which may be older than the files that it lacks.
func (k *Keeper) checkConfirmed(ctx context.Context, roots []store.Root) error {
	backupAt, err := k.lake.Store().GCHold(ctx)
	if err != nil {
		return err
	}
	if backupAt != nil {
		return fault.GCRefused.Errorf("this database was restored from a backup of %s, and would take newer files "+
			"for garbage. Register the tables that you want back, look at a dry run, and repeat with confirm-owner",
			time.UnixMicro(*backupAt).UTC().Format(time.RFC3339))
	}
	for _, root := range roots {
		if !root.Confirmed {
			return fault.GCRefused.Errorf("this database may be a copy of one that still writes to %s: since it put "+
				"tables there, it has been moved, upgraded, or given other locations. %s", root.Location, howToConfirm)
		}
	}
	return nil
}

func (k *Keeper) confirm(ctx context.Context, roots []store.Root) error {
	for i := range roots {
		roots[i].Confirmed = true
	}
	return k.write(ctx, func(tx *store.Tx) error {
		if err := tx.PutRoots(roots); err != nil {
			return err
		}
		return tx.ReleaseGCHold()
	})
}
