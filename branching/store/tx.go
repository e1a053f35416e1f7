package store

import (
	"crypto/sha256"

	"github.com/icefork/icefork/branching/tree"
)

// Tx is one write's view of the lake: what is stored, and what the writes ahead
// of it in its batch did. Nothing that it reads can change before it is stored.
type Tx struct {
	Reader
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

// PutRef stores r under its name, which Ref must have looked up before. A ref without an id is given one.
func (tx *Tx) PutRef(r Ref) (*Ref, error) {
	if r.ID == 0 {
		var err error
		if r.ID, err = tx.batch.newID(); err != nil {
			return nil, err
		}
	}
	tx.ownRefs[r.Name.Key()] = &r
	return &r, nil
}

// DeleteRef removes a ref that Ref has returned.
func (tx *Tx) DeleteRef(r *Ref) { tx.ownRefs[r.Name.Key()] = nil }

// AddIdempotencyRecord stores r along with the write that it answers.
func (tx *Tx) AddIdempotencyRecord(r IdempotencyRecord) {
	tx.batch.receipts = append(tx.batch.receipts, r)
}
