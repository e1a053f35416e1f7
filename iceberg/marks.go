package iceberg

import (
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Flink and Kafka Connect look for their last checkpoint in the summaries of the
// current snapshot's ancestors, and write again whatever they do not find there.

// checkpointTimeKey is in a snapshot that repeats a checkpoint.
// By its own time, the repeat would pass for newer than later ones.
const checkpointTimeKey = "icefork.checkpoint-timestamp-ms"

type checkpoint struct {
	writer string
	keys   map[string]string
	atMS   int64
	// position is the index of its snapshot.
	position int
}

// checkpoints returns each writer's latest checkpoint among the snapshots, which are newest first.
func checkpoints(snapshots []*Snapshot) []checkpoint {
	var latest []checkpoint
	for i, s := range snapshots {
		// Decoding every summary of a long history would cost more than the merge.
		if !bytes.Contains(s.summary, []byte("flink.")) && !bytes.Contains(s.summary, []byte("kafka.connect.")) {
			continue
		}
		keys := s.Summary()
		atMS, err := strconv.ParseInt(keys[checkpointTimeKey], 10, 64)
		if err != nil {
			atMS = s.TimestampMS
		}
		maps.DeleteFunc(keys, func(key, _ string) bool {
			return !strings.HasPrefix(key, "flink.") && !strings.HasPrefix(key, "kafka.connect.")
		})
		// Kafka Connect names its writer in a key.
		writer := keys["flink.job-id"] + "/" + keys["flink.operator-id"]
		for _, key := range slices.Sorted(maps.Keys(keys)) {
			if strings.HasPrefix(key, "kafka.connect.offsets.") {
				writer += "/" + key
			}
		}
		if len(keys) > 0 && !slices.ContainsFunc(latest, func(c checkpoint) bool { return c.writer == writer }) {
			latest = append(latest, checkpoint{writer, keys, atMS, i})
		}
	}
	return latest
}

// MarksMissingFrom returns, oldest first, the summary keys that t's
// streaming writers would lose if other's history took the place of t's.
func (t *Table) MarksMissingFrom(other *Table) []map[string]string {
	// Shared snapshots count too, since other may have expired them.
	ours := checkpoints(slices.Collect(t.Ancestry(t.Current())))
	if len(ours) == 0 {
		return nil
	}
	theirs := checkpoints(slices.Collect(other.Ancestry(other.Current())))
	var missing []map[string]string
	for _, c := range slices.Backward(ours) {
		if !slices.ContainsFunc(theirs, func(known checkpoint) bool {
			return known.writer == c.writer && known.atMS >= c.atMS
		}) {
			c.keys[checkpointTimeKey] = strconv.FormatInt(c.atMS, 10)
			missing = append(missing, c.keys)
		}
	}
	return missing
}
