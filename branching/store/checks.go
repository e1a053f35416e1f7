package store

import "context"

// Check is a named verdict on one commit.
type Check struct {
	CommitID   int64  `db:"commit_id"`
	Name       string `db:"name"`
	Status     string `db:"status"`
	Details    string `db:"details"`
	ReportedBy string `db:"reported_by"`
	// ReportedAt is in microseconds.
	ReportedAt int64 `db:"reported_at"`
}

// Checks returns the checks of a commit.
func (r Reader) Checks(ctx context.Context, commitID int64) (checks []Check, err error) {
	err = r.list(ctx, &checks,
		`SELECT commit_id, name, status, details, reported_by, reported_at FROM checks WHERE commit_id = ?`, commitID)
	return checks, err
}

// PutCheck stores a check, replacing any check of the same name on the commit.
func (tx *Tx) PutCheck(c Check) error {
	return tx.execNow(`INSERT INTO checks (commit_id, name, status, details, reported_by, reported_at)
		VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (commit_id, name) DO UPDATE SET status = excluded.status, details = excluded.details,
			reported_by = excluded.reported_by, reported_at = excluded.reported_at`,
		c.CommitID, c.Name, c.Status, append([]byte{}, c.Details...), c.ReportedBy, c.ReportedAt)
}

// CopyChecks copies the checks of one commit to another commit.
func (tx *Tx) CopyChecks(from, to int64) error {
	return tx.execNow(`INSERT INTO checks (commit_id, name, status, details, reported_by, reported_at)
		SELECT CAST(? AS BIGINT), name, status, details, reported_by, reported_at FROM checks WHERE commit_id = ?`, to, from)
}
