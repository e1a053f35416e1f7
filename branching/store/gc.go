package store

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/tree"
)

// GCJob is a job's row. AliveAt is its last sign of life, in microseconds.
type GCJob struct {
	ID      string `db:"id"`
	Running bool   `db:"running"`
	Applies bool   `db:"applies"`
	AliveAt int64  `db:"alive_at"`
	Record  []byte `db:"record"`
}

const selectGCJobs = `SELECT id, running, applies, alive_at, record FROM gc_jobs `

// GCJob returns the job with that id, or nil.
func (r Reader) GCJob(ctx context.Context, id string) (*GCJob, error) {
	return optional[GCJob](ctx, r, selectGCJobs+`WHERE id = ?`, id)
}

// RunningGCJob returns the one job that is recorded as running, or nil.
func (r Reader) RunningGCJob(ctx context.Context) (*GCJob, error) {
	return optional[GCJob](ctx, r, selectGCJobs+`WHERE running`)
}

// PutGCJob stores a new job, or the new state of one.
func (tx *Tx) PutGCJob(j GCJob) error {
	return tx.execNow(`INSERT INTO gc_jobs (id, running, applies, alive_at, record) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET running = excluded.running, alive_at = excluded.alive_at, record = excluded.record`,
		j.ID, j.Running, j.Applies, j.AliveAt, j.Record)
}

// NodeIDs returns up to limit ids of tree nodes, from those above the given one.
func (r Reader) NodeIDs(ctx context.Context, after int64, limit int) (ids []int64, err error) {
	err = r.list(ctx, &ids, `SELECT id FROM nodes WHERE id > ? ORDER BY id LIMIT ?`, after, limit)
	return ids, err
}

// DeleteNodes removes tree nodes.
func (tx *Tx) DeleteNodes(ids []int64) error {
	const width = 100
	for chunk := range slices.Chunk(ids, width) {
		// A short run repeats its last id, so that one statement serves all.
		args := make([]any, width)
		for i := range args {
			args[i] = chunk[min(i, len(chunk)-1)]
		}
		if err := tx.execNow(`DELETE FROM nodes WHERE id IN (?`+strings.Repeat(", ?", width-1)+`)`, args...); err != nil {
			return err
		}
	}
	return nil
}

// NodeUncached reads a node past the cache.
func (s *Store) NodeUncached(ctx context.Context, p tree.Pointer) (*tree.Node, error) {
	var data []byte
	if err := s.get(ctx, &data, `SELECT data FROM nodes WHERE id = ?`, p.ID); err != nil {
		return nil, fmt.Errorf("read tree node %d: %w", p.ID, err)
	}
	node, err := tree.Decode(p, data)
	if err != nil {
		return nil, damageError{err}
	}
	return node, nil
}

// AllCommitIDs returns up to limit ids of commits, from those above the given one.
func (r Reader) AllCommitIDs(ctx context.Context, after int64, limit int) (ids []int64, err error) {
	err = r.list(ctx, &ids, `SELECT id FROM commits WHERE id > ? ORDER BY id LIMIT ?`, after, limit)
	return ids, err
}

// FirstCommit returns the hash of the commit that created the lake.
func (r Reader) FirstCommit(ctx context.Context) (ref.Hash, error) {
	var hash []byte
	if err := r.get(ctx, &hash, `SELECT hash FROM commits ORDER BY id LIMIT 1`); err != nil {
		return ref.Hash{}, err
	}
	return ref.Hash(hash), nil
}

// NewestCommit returns the hash of the commit with the latest date.
func (r Reader) NewestCommit(ctx context.Context) (ref.Hash, error) {
	var hash []byte
	if err := r.get(ctx, &hash, `SELECT hash FROM commits ORDER BY committed_at DESC LIMIT 1`); err != nil {
		return ref.Hash{}, err
	}
	return ref.Hash(hash), nil
}

// NewestEvent returns the id and the time of the last event, or zeros.
func (r Reader) NewestEvent(ctx context.Context) (id, at int64, err error) {
	type stamp struct {
		ID int64 `db:"id"`
		At int64 `db:"at"`
	}
	newest, err := optional[stamp](ctx, r, `SELECT id, at FROM events ORDER BY id DESC LIMIT 1`)
	if newest == nil {
		return 0, 0, err
	}
	return newest.ID, newest.At, nil
}

// HasEvent reports whether the feed has an event of that id and time.
func (r Reader) HasEvent(ctx context.Context, id, at int64) (found bool, err error) {
	err = r.get(ctx, &found, `SELECT EXISTS (SELECT 1 FROM events WHERE id = ? AND at = ?)`, id, at)
	return found, err
}
