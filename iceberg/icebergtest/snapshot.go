package icebergtest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/icefork/icefork/iceberg"
)

// draftManifest is a manifest to write, of files that are new and of files that the parent lists.
type draftManifest struct {
	specID     int
	content    icebergo.ManifestContent
	added, old []*file
}

// writeSnapshot writes the manifests and their list, and returns the snapshot's JSON.
func (c *change) writeSnapshot() (object, error) {
	drafts, kept := c.arrangeManifests()
	var list []icebergo.ManifestFile
	for _, draft := range drafts {
		m, err := c.writeManifest(draft)
		c.fail(err)
		list = append(list, m)
	}
	if c.err != nil {
		return nil, c.err
	}
	snapshot := object{
		"snapshot-id": c.id, "schema-id": c.table.CurrentSchemaID, "summary": c.summary(),
		"timestamp-ms": max(c.engine.Now().UnixMilli(), c.table.LastUpdatedMS),
	}
	return snapshot, c.writeList(snapshot, append(list, kept...))
}

func (c *change) arrangeManifests() (drafts []*draftManifest, kept []icebergo.ManifestFile) {
	draftFor := func(specID int, content icebergo.ManifestContent, shared bool) *draftManifest {
		i := slices.IndexFunc(drafts, func(d *draftManifest) bool { return d.specID == specID && d.content == content })
		if i < 0 || !shared {
			i, drafts = len(drafts), append(drafts, &draftManifest{specID: specID, content: content})
		}
		return drafts[i]
	}
	for _, f := range c.added {
		content := icebergo.ManifestContentDeletes
		if f.isData() {
			content = icebergo.ManifestContentData
		}
		draft := draftFor(f.partition.specID, content, true)
		draft.added = append(draft.added, f)
	}
	manifests, err := c.engine.manifestList(c.parent)
	c.fail(err)
	found := 0
	for _, m := range manifests {
		files, err := c.engine.entries(m)
		c.fail(err)
		var live []*file
		removals := 0
		for _, f := range files {
			if f.isLive() {
				live = append(live, f)
				if c.removed[f.id()] != nil {
					removals++
				}
			}
		}
		found += removals
		switch {
		case len(live) == 0:
		case removals == 0 && !c.op.mergesManifests:
			kept = append(kept, m)
		default:
			draft := draftFor(int(m.PartitionSpecID()), m.ManifestContent(), c.op.mergesManifests)
			draft.old = append(draft.old, live...)
		}
	}
	if found != len(c.removed) {
		c.failf("%d files to remove, but %d of them are live", len(c.removed), found)
	}
	return drafts, kept
}

func (c *change) metadataLocation(name string) string {
	return cmp.Or(c.table.Properties[iceberg.MetadataPathProperty], c.table.Location+"/metadata") + "/" + name
}

func (c *change) writeList(snapshot object, list []icebergo.ManifestFile) (err error) {
	var parentID *int64
	if c.parent != nil {
		parentID, snapshot["parent-snapshot-id"] = &c.parent.ID, c.parent.ID
	}
	var data bytes.Buffer
	var out *icebergo.ManifestListWriter
	sequence := c.table.LastSequenceNumber + 1
	switch c.table.FormatVersion {
	case 1:
		sequence = 0
		out, err = icebergo.NewManifestListWriterV1(&data, c.id, parentID)
	case 2:
		out, err = icebergo.NewManifestListWriterV2(&data, c.id, sequence, parentID)
	default:
		out, err = icebergo.NewManifestListWriterV3(&data, c.id, sequence, c.table.NextRowID, parentID)
	}
	if err != nil {
		return err
	}
	if err := out.AddManifests(list); err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	if next := out.NextRowID(); next != nil {
		snapshot["first-row-id"], snapshot["added-rows"] = c.table.NextRowID, *next-c.table.NextRowID
	}
	location := c.metadataLocation(fmt.Sprintf("snap-%d-1-%s.avro", c.id, uuid.NewString()))
	snapshot["sequence-number"], snapshot["manifest-list"] = sequence, location
	return c.engine.WriteFile(location, data.Bytes())
}

// summary counts the totals afresh, so that a wrong total in the parent does not spread.
func (c *change) summary() map[string]string {
	before, added, removed := count(c.live), count(c.added), count(slices.Collect(maps.Values(c.removed)))
	operation := iceberg.OperationDelete
	if added["data-files"] > 0 {
		operation = iceberg.OperationOverwrite
	}
	summary := map[string]string{"operation": cmp.Or(c.op.label, operation)}
	for counter, removedKey := range removedKeys {
		summary["total-"+counter] = strconv.FormatInt(before[counter]+added[counter]-removed[counter], 10)
		if n := added[counter]; n > 0 && (!c.op.hidesRemovals || counter != "delete-files") {
			summary["added-"+counter] = strconv.FormatInt(n, 10)
		}
		if n := removed[counter]; n > 0 && !c.op.hidesRemovals {
			summary[removedKey] = strconv.FormatInt(n, 10)
		}
	}
	maps.Copy(summary, c.op.summary)
	return summary
}

// removedKeys has a summary's counters, each of which also follows "total-" and "added-".
var removedKeys = map[string]string{
	"records": "deleted-records", "data-files": "deleted-data-files", "files-size": "removed-files-size",
	"delete-files":     "removed-delete-files",
	"position-deletes": "removed-position-deletes", "equality-deletes": "removed-equality-deletes",
}

func count(files []*file) map[string]int64 {
	counts := map[string]int64{}
	for _, f := range files {
		counts["files-size"] += f.bytes()
		switch f.ContentType() {
		case icebergo.EntryContentData:
			counts["data-files"]++
			counts["records"] += f.Count()
		case icebergo.EntryContentPosDeletes:
			counts["delete-files"]++
			counts["position-deletes"] += f.Count()
		case icebergo.EntryContentEqDeletes:
			counts["delete-files"]++
			counts["equality-deletes"] += f.Count()
		}
	}
	return counts
}
