package iceberg

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"
)

// A writer that must not write twice leaves a mark in its snapshot's summary. After a restart it looks for its latest
// mark among the current snapshot's ancestors, and writes again whatever comes after it.

// markLifetime is how long after it was written a mark is carried.
const markLifetime = 30 * 24 * time.Hour

const (
	// markTimeKey is in a snapshot that carries a mark, and says when the mark was written.
	markTimeKey = "icefork.checkpoint-timestamp-ms"

	flinkPrefix, flinkJobKey, flinkOperatorKey = "flink.", "flink.job-id", "flink.operator-id"
	connectPrefix, connectOffsetsPrefix        = "kafka.connect.", "kafka.connect.offsets."
	sparkPrefix                                = "spark.sql.streaming."
	sparkQueryKey, sparkEpochKey               = sparkPrefix + "queryId", sparkPrefix + "epochId"
	stagedWAPKey, publishedWAPKey              = "wap.id", "published-wap-id"
)

type mark struct {
	// writer is what the mark is looked up by. Each id of write-audit-publish counts as a writer.
	writer string
	keys   map[string]string
	atMS   int64
	// progress orders the marks of one writer.
	progress int64
	// depth is the number of snapshots that follow the mark's.
	depth int
}

func (m mark) isLive(now time.Time) bool { return now.UnixMilli()-m.atMS < markLifetime.Milliseconds() }

// summaryWithPrefix returns the part of the summary whose keys have the prefix.
// Decoding every summary of a long history would cost more than a merge.
func (s *Snapshot) summaryWithPrefix(prefix string) map[string]string {
	if !bytes.Contains(s.summary, []byte(prefix)) {
		return nil
	}
	part := map[string]string{}
	for key, value := range s.summary.Members() {
		if key := key.Unquoted(); bytes.HasPrefix(key, []byte(prefix)) {
			part[string(key)] = string(value.Unquoted())
		}
	}
	return part
}

func (s *Snapshot) summaryValue(key string) string { return s.summaryWithPrefix(key)[key] }

func (s *Snapshot) marks() (marks []mark) {
	atMS := s.TimestampMS
	if carried := s.summaryValue(markTimeKey); carried != "" {
		if ms, err := strconv.ParseInt(carried, 10, 64); err == nil {
			atMS = ms
		}
	}
	add := func(writer string, keys map[string]string, progress int64) {
		marks = append(marks, mark{writer: writer, keys: keys, atMS: atMS, progress: progress})
	}
	// A Flink job with a fixed id numbers its checkpoints from 1 again when it starts afresh, so time orders them.
	if keys := s.summaryWithPrefix(flinkPrefix); len(keys) > 0 {
		add(flinkPrefix+keys[flinkJobKey]+"/"+keys[flinkOperatorKey], keys, atMS)
	}
	if offsets := s.summaryWithPrefix(connectOffsetsPrefix); len(offsets) > 0 {
		add(slices.Min(slices.Collect(maps.Keys(offsets))), s.summaryWithPrefix(connectPrefix), atMS)
	}
	if keys := s.summaryWithPrefix(sparkPrefix); keys[sparkQueryKey] != "" {
		if epoch, err := strconv.ParseInt(keys[sparkEpochKey], 10, 64); err == nil {
			add(sparkPrefix+keys[sparkQueryKey], keys, epoch)
		}
	}
	// A staged snapshot that became an ancestor was published. Carried under its own key, its id would be staged again.
	if id := cmp.Or(s.summaryValue(publishedWAPKey), s.summaryValue(stagedWAPKey)); id != "" {
		add(stagedWAPKey+id, map[string]string{publishedWAPKey: id}, 0)
	}
	return marks
}

// onlyCarriesMark reports whether s is an empty append that a merge or an expiry made for a mark.
func (s *Snapshot) onlyCarriesMark() bool {
	return s.summaryValue(markTimeKey) != "" && s.summaryValue("changed-partition-count") == "0"
}

// latestMarks returns, newest first, the mark that each writer finds among head and its ancestors.
func (t *Table) latestMarks(head *Snapshot) (latest []mark) {
	found, depth := map[string]bool{}, 0
	for s := range t.Ancestry(head) {
		for _, m := range s.marks() {
			if !found[m.writer] {
				found[m.writer], m.depth = true, depth
				latest = append(latest, m)
			}
		}
		depth++
	}
	return latest
}

// MarksMissingFrom returns, oldest first, the marks that target must gain with what t did since base. Each is the
// summary keys for one snapshot. Base is nil if target gains all of t's rows.
//
// The marks that base has are left out, since their rows do not come along: a cherry-pick passes over them, or an
// earlier merge discarded them.
func (t *Table) MarksMissingFrom(target, base *Table, now time.Time) (missing []map[string]string) {
	marks := slices.DeleteFunc(t.latestMarks(t.Current()), func(m mark) bool { return !m.isLive(now) })
	for _, other := range []*Table{target, base} {
		if other == nil || len(marks) == 0 {
			continue
		}
		reached := map[string]int64{}
		for _, m := range other.latestMarks(other.Current()) {
			reached[m.writer] = m.progress
		}
		marks = slices.DeleteFunc(marks, func(m mark) bool {
			progress, known := reached[m.writer]
			return known && progress >= m.progress
		})
	}
	for _, m := range slices.Backward(marks) {
		m.keys[markTimeKey] = strconv.FormatInt(m.atMS, 10)
		missing = append(missing, m.keys)
	}
	return missing
}
