package store

import "context"

// Check is a named verdict on one commit.
type Check struct {
	// CommitID is the id of a run's branch for a verdict from before the run's first commit, since the commit that the
	// run forked from is shared. Refs and commits draw their ids from one counter.
	CommitID int64 `db:"commit_id"`
	// Generation is the commit's. It is 0 for such an early verdict, and for a copy.
	Generation int64  `db:"generation"`
	Name       string `db:"name"`
	Status     string `db:"status"`
	Details    string `db:"details"`
	ReportedBy string `db:"reported_by"`
	// ReportedAt is in microseconds.
	ReportedAt int64 `db:"reported_at"`
}

// Checks returns the checks of a commit.
func (r Reader) Checks(ctx context.Context, commitID int64) (checks []Check, err error) {
	err = r.list(ctx, &checks, `SELECT commit_id, generation, name, status, details, reported_by, reported_at
		FROM checks WHERE commit_id = ?`, commitID)
	return checks, err
}

// FailedChecks returns the failed checks of all commits in a range of generations. It adds the early ones of the
// runs whose heads are not below the range, and of the run on the given branch. Their details are cut short.
func (r Reader) FailedChecks(ctx context.Context, lowest, highest, branchID int64) (checks []Check, err error) {
	// The status is a literal, since the database uses a partial index only if the text of the query matches it.
	// SQLite's substr of an empty blob is NULL.
	const failed = `SELECT commit_id, generation, name, status, COALESCE(substr(details, 1, 4000), details) AS details,
		reported_by, reported_at FROM checks WHERE status = 'failed' AND `
	err = r.list(ctx, &checks, failed+`generation BETWEEN ? AND ? UNION ALL `+failed+`generation = 0 AND EXISTS (
			SELECT 1 FROM refs b JOIN commits c ON c.id = b.head_id
			WHERE b.id = checks.commit_id AND (b.id = ? OR c.generation >= ?))`,
		max(lowest, 1), highest, branchID, lowest)
	return checks, err
}

// CommitsWithCheck returns the commits, in a range of generations, on which a check was reported.
func (r Reader) CommitsWithCheck(ctx context.Context, name string, lowest, highest int64) (at []Position, err error) {
	err = r.list(ctx, &at, `SELECT commit_id, generation FROM checks WHERE name = ? AND generation BETWEEN ? AND ?`,
		name, max(lowest, 1), highest)
	return at, err
}

// PutCheck stores a check, replacing any check of the same name on the commit.
func (tx *Tx) PutCheck(c Check) error {
	return tx.execNow(`INSERT INTO checks (commit_id, generation, name, status, details, reported_by, reported_at)
		VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (commit_id, name) DO UPDATE SET generation = excluded.generation, status = excluded.status,
			details = excluded.details, reported_by = excluded.reported_by, reported_at = excluded.reported_at`,
		c.CommitID, c.Generation, c.Name, c.Status, append([]byte{}, c.Details...), c.ReportedBy, c.ReportedAt)
}

// CopyChecks copies the checks of one commit to another commit.
func (tx *Tx) CopyChecks(from, to int64) error {
	return tx.execNow(`INSERT INTO checks (commit_id, name, status, details, reported_by, reported_at)
		SELECT CAST(? AS BIGINT), name, status, details, reported_by, reported_at FROM checks WHERE commit_id = ?`, to, from)
}
