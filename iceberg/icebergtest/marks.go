package icebergtest

import (
	"strconv"
	"strings"

	"github.com/icefork/icefork/iceberg"
)

// AsSparkEpoch marks the snapshot as Spark's streaming writer does.
func (op Operation) AsSparkEpoch(query string, epoch int) Operation {
	return op.WithSummary(map[string]string{
		"spark.sql.streaming.queryId": query, "spark.sql.streaming.epochId": strconv.Itoa(epoch),
	})
}

// AsFlinkCheckpoint marks the snapshot as Flink's sink does.
func (op Operation) AsFlinkCheckpoint(job string, checkpoint int) Operation {
	return op.WithSummary(map[string]string{
		"flink.job-id": job, "flink.operator-id": "sink", "flink.max-committed-checkpoint-id": strconv.Itoa(checkpoint),
	})
}

// AsConnectCommit marks the snapshot as Kafka Connect's sink does.
func (op Operation) AsConnectCommit(group, offsets string) Operation {
	return op.WithSummary(map[string]string{"kafka.connect.offsets.control." + group: offsets})
}

// AsPublished marks the snapshot as a staged one, which write-audit-publish has made current.
func (op Operation) AsPublished(wapID string) Operation {
	return op.WithSummary(map[string]string{"wap.id": wapID})
}

// Marks returns what each writer finds among the ancestors of a table-level branch, under names such as "flink job".
func Marks(t *iceberg.Table, branch string) map[string]string {
	found := map[string]string{}
	note := func(kind, writer, position string) {
		if writer != "" && found[kind+" "+writer] == "" {
			found[kind+" "+writer] = position
		}
	}
	for s := range t.Ancestry(t.Snapshot(t.Refs[branch].SnapshotID)) {
		summary := s.Summary()
		note("spark", summary["spark.sql.streaming.queryId"], summary["spark.sql.streaming.epochId"])
		note("flink", summary["flink.job-id"], summary["flink.max-committed-checkpoint-id"])
		note("wap", summary["wap.id"], "published")
		note("wap", summary["published-wap-id"], "published")
		for key, offsets := range summary {
			if group, isOffsets := strings.CutPrefix(key, "kafka.connect.offsets.control."); isOffsets {
				note("connect", group, offsets)
			}
		}
	}
	return found
}
