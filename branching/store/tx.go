package store

import (
	"context"
	"crypto/sha256"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/tree"
)

// Tx is one write's view of the lake: what is stored, and what the writes ahead
// of it in its batch did. Nothing that it reads can change before it is stored.
type Tx struct {
	batch *batch
	// refs holds this write's own changes by name key. Nil is a deletion.
	refs map[string]*Ref
	// saved is set once the write has a savepoint to go back to.
	saved bool
}

// execNow changes the database at once, so that later reads of the batch see it.
func (tx *Tx) execNow(query string, args ...any) error {
	if err := checkText(args); err != nil {
		return err
	}
	if !tx.saved {
		tx.batch.mustExec(`SAVEPOINT one_write`)
		tx.saved = true
	}
	tx.batch.mustExec(query, args...)
	return tx.batch.broken
}

// Nodes reads trees, and keeps the nodes of new ones.
func (tx *Tx) Nodes() *tree.Overlay { return tx.batch.nodes }

// Commit returns the commit with that id.
func (tx *Tx) Commit(ctx context.Context, id int64) (*Commit, error) {
	for _, made := range tx.batch.commits {
		if made.ID == id {
			return made.Commit, nil
		}
	}
	return tx.batch.store.Commit(ctx, id)
}

// AddCommit gives c its id and hash, and stores it.
func (tx *Tx) AddCommit(c *Commit) error {
	body, err := c.encode()
	if err != nil {
		return err
	}
	if c.ID, err = tx.batch.newID(); err != nil {
		return err
	}
	c.Hash = sha256.Sum256(body)
	tx.batch.commits = append(tx.batch.commits, madeCommit{c, body})
	return nil
}

// Ref returns the branch or tag of that name, or nil. The caller must not change it.
func (tx *Tx) Ref(ctx context.Context, name ref.Name) (*Ref, error) {
	key, b := name.Key(), tx.batch
	if r, ok := tx.refs[key]; ok {
		return r, nil
	}
	if r, ok := b.refs[key]; ok {
		return r, nil
	}
	r, err := b.store.readRef(ctx, b, key)
	if err == nil {
		b.storedRefs[key], b.refs[key] = r, r
	}
	return r, err
}

// PutRef stores r under its name, which Ref must have looked up before. A ref without an id is given one.
func (tx *Tx) PutRef(r Ref) (*Ref, error) {
	if r.ID == 0 {
		var err error
		if r.ID, err = tx.batch.newID(); err != nil {
			return nil, err
		}
	}
	tx.refs[r.Name.Key()] = &r
	return &r, nil
}

// DeleteRef removes a ref that Ref has returned.
func (tx *Tx) DeleteRef(r *Ref) { tx.refs[r.Name.Key()] = nil }

// AddReceipt stores r along with the write that it answers.
func (tx *Tx) AddReceipt(r Receipt) { tx.batch.receipts = append(tx.batch.receipts, r) }

// RefByID returns a ref under whatever name it has now, or nil.
func (tx *Tx) RefByID(ctx context.Context, id int64) (*Ref, error) {
	for _, changed := range []map[string]*Ref{tx.refs, tx.batch.refs} {
		for key, r := range changed {
			if own, shadowed := tx.refs[key]; r != nil && r.ID == id && (!shadowed || own == r) {
				return r, nil
			}
		}
	}
	stored, err := tx.batch.store.findRef(ctx, tx.batch, selectRefs+` WHERE r.id = ?`, id)
	if stored == nil {
		return nil, err
	}
	// The batch may have deleted it.
	r, err := tx.Ref(ctx, stored.Name)
	if r == nil || r.ID != id {
		return nil, err
	}
	return r, nil
}
