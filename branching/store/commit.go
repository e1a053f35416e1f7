package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"time"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/tree"
	"github.com/icefork/icefork/spec"
)

// Commit is one state of the lake. Once stored it is shared, and never changed.
type Commit struct {
	ID   int64
	Hash ref.Hash

	// The hash covers these fields, and of Tree its hash alone.
	Parents                []ref.Hash
	Tree                   tree.Pointer
	Author, Committer      spec.Person
	AuthorDate, CommitDate time.Time
	Message                string
	Properties             map[string]string

	Links
	// DataBytes sums the sizes of the tree's tables.
	DataBytes int64
}

// Links place a commit in the history. An id of 0 means none.
//
// A move from a commit to one of its first-parent ancestors leaves behind every
// commit that only the former reaches. A floor is a generation that none of
// those lies below, which lets a search for common ancestors jump over them.
type Links struct {
	ParentID int64 `db:"parent_id"`
	MergedID int64 `db:"merged_id"`
	// Generation is one more than the highest parent's.
	Generation int64 `db:"generation"`
	// Depth counts the first-parent steps to the root.
	Depth     int64 `db:"depth"`
	StepFloor int64 `db:"step_floor"`
	// SkipID is a first-parent ancestor, chosen so that any other is O(log n) moves away.
	SkipID    int64 `db:"skip_id"`
	SkipDepth int64 `db:"skip_depth"`
	SkipFloor int64 `db:"skip_floor"`
}

func (c *Commit) size() int {
	const fixed, perProperty = 500, 64
	size := fixed + len(c.Message)
	for key, value := range c.Properties {
		size += perProperty + len(key) + len(value)
	}
	return size
}

type commitRow struct {
	ID        int64  `db:"id"`
	Hash      []byte `db:"hash"`
	Body      []byte `db:"body"`
	TreeID    int64  `db:"tree_id"`
	DataBytes int64  `db:"data_bytes"`
	Links
}

const commitColumns = `id, hash, body, tree_id, data_bytes, parent_id, merged_id, generation, depth, step_floor, skip_id, skip_depth, skip_floor`

func (c *Commit) columns(body []byte) []any {
	return []any{
		c.ID, c.Hash[:], body, c.Tree.ID, c.DataBytes, c.ParentID, c.MergedID,
		c.Generation, c.Depth, c.StepFloor, c.SkipID, c.SkipDepth, c.SkipFloor, c.CommitDate.UnixMicro(),
	}
}

// ErrNoCommit is in the error for an id that no commit has.
var ErrNoCommit = sql.ErrNoRows

// Commit returns the commit with that id. In a transaction, that includes the commits that the batch has made.
func (r Reader) Commit(ctx context.Context, id int64) (*Commit, error) {
	if r.batch != nil {
		for _, made := range r.batch.commits {
			if made.ID == id {
				return made.Commit, nil
			}
		}
	}
	key := r.store.commitKey(id)
	if c, ok := r.store.commits.GetIfPresent(key); ok {
		return c, nil
	}
	c, err := r.store.CommitUncached(ctx, id)
	if err != nil {
		return nil, err
	}
	r.store.commits.Set(key, c)
	return c, nil
}

// CommitUncached reads a commit past the cache.
func (s *Store) CommitUncached(ctx context.Context, id int64) (*Commit, error) {
	var row commitRow
	if err := s.get(ctx, &row, `SELECT `+commitColumns+` FROM commits WHERE id = ?`, id); err != nil {
		return nil, fmt.Errorf("read commit %d: %w", id, err)
	}
	c := &Commit{ID: id, Hash: sha256.Sum256(row.Body), Links: row.Links, DataBytes: row.DataBytes}
	if string(c.Hash[:]) != string(row.Hash) {
		return nil, damageError{fmt.Errorf("commit %x is damaged: its body has another hash", row.Hash)}
	}
	if err := c.decode(row.Body); err != nil {
		return nil, damageError{fmt.Errorf("commit %s: %w", c.Hash, err)}
	}
	// No node is read of an empty tree, so nothing else would notice a lost id.
	if c.Tree.ID = row.TreeID; c.Tree.ID == 0 && c.Tree != (tree.Pointer{}) {
		return nil, damageError{fmt.Errorf("commit %s is damaged: it does not say where its tree is", c.Hash)}
	}
	return c, nil
}

// CommitIDs returns the ids of the commits whose hashes begin with prefix.
func (r Reader) CommitIDs(ctx context.Context, prefix ref.HashPrefix) ([]int64, error) {
	low, high := prefix.Range()
	var ids []int64
	err := r.list(ctx, &ids, `SELECT id FROM commits WHERE hash BETWEEN ? AND ?`, low[:], high[:])
	return ids, err
}
