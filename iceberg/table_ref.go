package iceberg

import (
	"fmt"
	"strings"
)

// currentRefName is the table-level branch that holds the current snapshot.
const currentRefName = "main"

// SnapshotRef is a table-level branch or tag. A limit of 0 is not set.
type SnapshotRef struct {
	SnapshotID         int64
	Type               string // branch or tag
	MaxRefAgeMS        int64
	MaxSnapshotAgeMS   int64
	MinSnapshotsToKeep int
}

func parseSnapshotRef(o *jsonObject) SnapshotRef {
	return SnapshotRef{
		SnapshotID:         o.long("snapshot-id"),
		Type:               strings.ToLower(o.text("type")),
		MaxRefAgeMS:        parseRetentionLimit(o, "max-ref-age-ms", (*jsonObject).long),
		MaxSnapshotAgeMS:   parseRetentionLimit(o, "max-snapshot-age-ms", (*jsonObject).long),
		MinSnapshotsToKeep: parseRetentionLimit(o, "min-snapshots-to-keep", (*jsonObject).integer),
	}
}

func parseRetentionLimit[T int | int64](o *jsonObject, name string, read func(*jsonObject, string) T) T {
	limit := memberOr(o, name, read, 0)
	if limit <= 0 && o.has(name) {
		o.failf("%s must be greater than 0, not %d", name, limit)
	}
	return limit
}

func (r SnapshotRef) validate(name string) error {
	switch {
	case r.Type != "branch" && r.Type != "tag":
		return fmt.Errorf("ref %s must be a branch or a tag, not %q", name, r.Type)
	case r.Type == "tag" && name == currentRefName:
		return fmt.Errorf("ref %s must be a branch, not a tag", name)
	case r.Type == "tag" && (r.MaxSnapshotAgeMS != 0 || r.MinSnapshotsToKeep != 0):
		return fmt.Errorf("tag %s cannot have max-snapshot-age-ms or min-snapshots-to-keep", name)
	case r.MaxRefAgeMS < 0 || r.MaxSnapshotAgeMS < 0 || r.MinSnapshotsToKeep < 0:
		return fmt.Errorf("ref %s has a negative retention limit", name)
	}
	return nil
}

func (r SnapshotRef) write(w *jsonWriter) {
	w.open('{')
	w.key("snapshot-id").long(r.SnapshotID)
	w.key("type").text(r.Type)
	if r.MinSnapshotsToKeep != 0 {
		w.key("min-snapshots-to-keep").integer(r.MinSnapshotsToKeep)
	}
	if r.MaxSnapshotAgeMS != 0 {
		w.key("max-snapshot-age-ms").long(r.MaxSnapshotAgeMS)
	}
	if r.MaxRefAgeMS != 0 {
		w.key("max-ref-age-ms").long(r.MaxRefAgeMS)
	}
	w.close('}')
}
