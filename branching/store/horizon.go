package store

import (
	"context"

	"github.com/icefork/icefork/spec"
)

// Horizon is the time before which commits are collected, and when it was last set, in microseconds.
// Both are 0 before the first GC.
type Horizon struct {
	At    int64 `db:"at"`
	SetAt int64 `db:"set_at"`
}

// Horizon returns the horizon.
func (r Reader) Horizon(ctx context.Context) (h Horizon, err error) {
	err = r.get(ctx, &h, `SELECT at, set_at FROM horizon`)
	return h, err
}

// CachedHorizon is Horizon without a query.
func (tx *Tx) CachedHorizon() Horizon { return tx.batch.horizon }

// Collected reports whether GC has given up a commit's state.
func (r Reader) Collected(ctx context.Context, c *Commit) (collected bool, err error) {
	err = r.get(ctx, &collected,
		`SELECT at > ? AND NOT EXISTS (SELECT 1 FROM kept_commits WHERE id = ?) FROM horizon`, c.CommitDate.UnixMicro(), c.ID)
	return collected, err
}

// KeptCommits returns the commits that the last GC kept from before its horizon.
func (r Reader) KeptCommits(ctx context.Context) (ids []int64, err error) {
	err = r.list(ctx, &ids, `SELECT id FROM kept_commits`)
	return ids, err
}

// SetHorizon collects every commit from before it but the kept ones.
func (tx *Tx) SetHorizon(h Horizon, kept []int64) error {
	tx.batch.horizon = h
	s := script{{query: `DELETE FROM kept_commits`}}
	insertRows(&s, `kept_commits (id)`, kept, func(id int64) []any { return []any{id} })
	for _, statement := range s {
		_ = tx.execNow(statement.query, statement.args...)
	}
	// This returns the first failure of them all.
	return tx.execNow(`UPDATE horizon SET at = ?, set_at = ?`, h.At, h.SetAt)
}

// Version is one metadata file of a table.
type Version struct {
	UUID     string `db:"uuid"`
	Location string `db:"location"`
}

// ErasedTables returns the UUIDs of the tables that have erased versions.
func (r Reader) ErasedTables(ctx context.Context) (uuids []string, err error) {
	err = r.list(ctx, &uuids, `SELECT DISTINCT uuid FROM erased_versions`)
	return uuids, err
}

// ErasedVersions returns all erased versions.
func (r Reader) ErasedVersions(ctx context.Context) (versions []Version, err error) {
	err = r.list(ctx, &versions, `SELECT uuid, location FROM erased_versions`)
	return versions, err
}

// Erased reports whether a version was collected ahead of the commits that hold it.
func (r Reader) Erased(ctx context.Context, version Version) (erased bool, err error) {
	err = r.get(ctx, &erased,
		`SELECT EXISTS (SELECT 1 FROM erased_versions WHERE uuid = ? AND location = ?)`, version.UUID, version.Location)
	return erased, err
}

// Erase collects a version.
func (tx *Tx) Erase(version Version) error {
	return tx.execNow(`INSERT INTO erased_versions (uuid, location) VALUES (?, ?) ON CONFLICT DO NOTHING`, version.UUID,
		version.Location)
}

// CommitsSince returns the commits made at or after a time, and their first
// parents, which are what their branches showed until then. With them come the
// heads of the branches and tags that were deleted since.
func (r Reader) CommitsSince(ctx context.Context, at int64) (ids []int64, err error) {
	// The event types are spelled out, as their index is found by its text.
	err = r.list(ctx, &ids, `SELECT id FROM commits WHERE committed_at >= ?
		UNION SELECT parent_id FROM commits WHERE committed_at >= ? AND parent_id <> 0
		UNION SELECT commit_id FROM events WHERE type IN ('`+spec.EventBranchDeleted+`', '`+spec.EventTagDeleted+
		`') AND at >= ?`, at, at, at)
	return ids, err
}

// AllRefs returns every branch and tag.
func (r Reader) AllRefs(ctx context.Context) (refs []Ref, err error) {
	err = r.list(ctx, &refs, selectRefs+` ORDER BY r.name_key`)
	return refs, err
}
