package iceberg

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"
)

// ExpiryPolicy is what an expiry goes by, besides the table's own settings.
type ExpiryPolicy struct {
	Now time.Time
	// OlderThan, if set, takes the place of the table's ages and counts, and of its streams' needs.
	OlderThan *time.Duration
	// Spared and SparedRefs hold snapshots and table-level refs that stay whatever their age.
	Spared     map[int64]bool
	SparedRefs map[string]bool
}

func (t *Table) positiveProperty(key string, absent int64) int64 {
	if n, err := strconv.ParseInt(t.Properties[key], 10, 64); err == nil && n >= 0 {
		return n
	}
	if _, set := t.Properties[key]; set {
		// What was meant is not known, so nothing goes on its account.
		return math.MaxInt64
	}
	return absent
}

// Expire removes the table-level refs and the snapshots that are past their age, by the format's rules.
func (t *Table) Expire(policy ExpiryPolicy) (edit *TableEdit, snapshots, refs int) {
	const defaultAge = 5 * 24 * time.Hour
	maxAge := t.positiveProperty("history.expire.max-snapshot-age-ms", defaultAge.Milliseconds())
	minCount := t.positiveProperty("history.expire.min-snapshots-to-keep", 1)
	maxRefAge := t.positiveProperty("history.expire.max-ref-age-ms", math.MaxInt64)
	if policy.OlderThan != nil {
		maxAge, minCount = policy.OlderThan.Milliseconds(), 1
	}
	young := func(s *Snapshot, age int64) bool { return policy.Now.UnixMilli()-s.TimestampMS < age }

	edit = t.Edit()
	kept, referenced := map[int64]bool{}, map[int64]bool{}
	for name, ref := range t.Refs {
		head := t.Snapshot(ref.SnapshotID)
		if name != CurrentRef && !policy.SparedRefs[name] && !young(head, cmp.Or(ref.MaxRefAgeMS, maxRefAge)) {
			edit.RemoveRef(name)
			refs++
			continue
		}
		kept[head.ID] = true
		if ref.Type != "branch" {
			continue
		}
		ancestry := slices.Collect(t.Ancestry(head))
		age, count := maxAge, minCount
		if policy.OlderThan == nil {
			age, count = cmp.Or(ref.MaxSnapshotAgeMS, age), max(cmp.Or(int64(ref.MinSnapshotsToKeep), count),
				t.neededByStreams(head, policy.Now))
		}
		keeping := true
		for i, s := range ancestry {
			keeping = keeping && (int64(i) < count || young(s, age))
			kept[s.ID], referenced[s.ID] = kept[s.ID] || keeping, true
		}
	}
	expired := map[int64]bool{}
	for _, s := range t.Snapshots {
		if !kept[s.ID] && !policy.Spared[s.ID] && (referenced[s.ID] || !young(s, maxAge)) {
			expired[s.ID] = true
		}
	}
	edit.removeSnapshots(expired)
	return edit, len(expired), refs
}

// neededByStreams counts the snapshots, newest first, back to the last checkpoint of every live stream.
func (t *Table) neededByStreams(head *Snapshot, now time.Time) (count int64) {
	for _, m := range t.latestMarks(head) {
		if m.isLive(now) {
			count = int64(m.depth) + 1
		}
	}
	return count
}
