package store

import "context"

// Run is a run's row. Its times are in microseconds, and Record is all the rest.
type Run struct {
	ID        string `db:"id"`
	OpenedAt  int64  `db:"opened_at"`
	State     string `db:"state"`
	ExpiresAt int64  `db:"expires_at"`
	BranchID  int64  `db:"branch_id"`
	TargetID  int64  `db:"target_id"`
	JobID     string `db:"job_id"`
	ProjectID string `db:"project_id"`
	Record    []byte `db:"record"`
}

const (
	runColumns = `id, opened_at, state, expires_at, branch_id, target_id, job_id, project_id, record`
	selectRuns = `SELECT ` + runColumns + ` FROM runs `
)

func (s *Store) readRun(ctx context.Context, tx *batch, where string, args ...any) (*Run, error) {
	return optional[Run](ctx, s, tx, selectRuns+where, args...)
}

// Run returns the run with that id, or nil.
func (s *Store) Run(ctx context.Context, id string) (*Run, error) {
	return s.readRun(ctx, nil, `WHERE id = ?`, id)
}

// Runs returns up to limit runs, newest first, from those that sort before the given time and id.
func (s *Store) Runs(ctx context.Context, openedAt int64, id string, limit int) (runs []Run, err error) {
	err = s.list(ctx, nil, &runs, selectRuns+`WHERE (opened_at, id) < (?, ?) ORDER BY opened_at DESC, id DESC LIMIT ?`,
		openedAt, id, limit)
	return runs, err
}

// LapsedRuns returns the ids of the open runs whose leases had run out by now.
func (s *Store) LapsedRuns(ctx context.Context, now int64) (ids []string, err error) {
	err = s.list(ctx, nil, &ids, `SELECT id FROM runs WHERE state = 'open' AND expires_at <= ?`, now)
	return ids, err
}

// Run returns the run with that id, or nil.
func (tx *Tx) Run(ctx context.Context, id string) (*Run, error) {
	return tx.batch.store.readRun(ctx, tx.batch, `WHERE id = ?`, id)
}

// OpenRunOfJob returns the open run of a job, or nil. A run without a job id is of no job.
func (tx *Tx) OpenRunOfJob(ctx context.Context, jobID, projectID string, targetID int64) (*Run, error) {
	return tx.batch.store.readRun(ctx, tx.batch,
		`WHERE state = 'open' AND job_id <> '' AND job_id = ? AND project_id = ? AND target_id = ?`, jobID, projectID,
		targetID)
}

const openRunOn = `WHERE branch_id = ? AND state = 'open' AND expires_at > ?`

// OpenRunOn returns the run that works on a branch and whose lease lasts beyond now, or nil.
func (s *Store) OpenRunOn(ctx context.Context, branchID, now int64) (*Run, error) {
	return s.readRun(ctx, nil, openRunOn, branchID, now)
}

// OpenRunOn returns the run that works on a branch and whose lease lasts beyond now, or nil.
func (tx *Tx) OpenRunOn(ctx context.Context, branchID, now int64) (*Run, error) {
	return tx.batch.store.readRun(ctx, tx.batch, openRunOn, branchID, now)
}

// PutRun stores a new run, or the new state of one.
func (tx *Tx) PutRun(r Run) error {
	return tx.execNow(`INSERT INTO runs (`+runColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET state = excluded.state, expires_at = excluded.expires_at, record = excluded.record`,
		r.ID, r.OpenedAt, r.State, r.ExpiresAt, r.BranchID, r.TargetID, r.JobID, r.ProjectID, r.Record)
}

// BusyBranches returns the ids of the branches and the targets of the runs that are open at now.
func (v View) BusyBranches(ctx context.Context, now int64) (map[int64]bool, error) {
	var runs []Run
	err := v.store.list(ctx, v.batch, &runs,
		`SELECT branch_id, target_id FROM runs WHERE state = 'open' AND expires_at > ?`, now)
	busy := map[int64]bool{}
	for _, r := range runs {
		busy[r.BranchID], busy[r.TargetID] = true, true
	}
	return busy, err
}
