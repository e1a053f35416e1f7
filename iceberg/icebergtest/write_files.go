package icebergtest

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"

	icebergo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/puffin"
	"github.com/apache/iceberg-go/table/dv"
	"github.com/google/uuid"

	"github.com/icefork/icefork/iceberg"
)

func (c *change) addRows(rows []ScannedRow, sequence int64) {
	for _, group := range c.partitioned(rows) {
		for rows := range slices.Chunk(group.rows, cmp.Or(c.op.rowsPerFile, len(group.rows))) {
			if c.table.FormatVersion < 3 {
				for i := range rows {
					rows[i].RowID, rows[i].Sequence = inherited, inherited
				}
			}
			content := &content{columns: columnsOf(c.table.Schema(), rows), records: int64(len(rows))}
			b := c.writeParquet(icebergo.EntryContentData, group.partition, content)
			if !c.op.omitsStatistics {
				describe(b, content.columns)
			}
			c.add(b, group.partition, sequence, content)
		}
	}
}

// addEqualityDelete gives the file no statistics, so that it applies to every older file in its scope.
func (c *change) addEqualityDelete(p partition, ids []int64) {
	content := &content{ids: ids, records: int64(len(ids))}
	content.columns = []column{columnOf(idColumn, ids, func(id int64) any { return id })}
	b := c.writeParquet(icebergo.EntryContentEqDeletes, p, content)
	c.add(b.EqualityFieldIDs([]int{idField}), p, inherited, content)
}

// addPositionDelete names the data file in the bounds, as Java does, only if there is just one.
func (c *change) addPositionDelete(p partition, positions []position) {
	slices.SortFunc(positions, comparePositions)
	content := &content{positions: positions, records: int64(len(positions)), columns: []column{
		columnOf(filePathColumn, positions, func(p position) any { return p.path }),
		columnOf(positionColumn, positions, func(p position) any { return int64(p.index) }),
	}}
	b := c.writeParquet(icebergo.EntryContentPosDeletes, p, content)
	if path := positions[0].path; path == positions[len(positions)-1].path && !c.op.omitsStatistics {
		bounds := map[int][]byte{filePathField: []byte(path)}
		b.LowerBoundValues(bounds).UpperBoundValues(bounds)
	}
	c.add(b, p, inherited, content)
}

func (c *change) writeParquet(
	kind icebergo.ManifestEntryContent, p partition, content *content,
) *icebergo.DataFileBuilder {
	data := must(encodeParquet(content.columns))
	content.fileBytes = int64(len(data))
	return must(icebergo.NewDataFileBuilder(c.spec(p.specID), kind, c.writeFile("parquet", data), icebergo.ParquetFile,
		p.values, nil, nil, content.records, content.fileBytes))
}

// deletion is positions to delete in one partition.
type deletion struct {
	partition partition
	positions []position
}

// addVectors writes one Puffin file. Each deletion is of one data file.
func (c *change) addVectors(deletions []deletion) {
	if len(deletions) == 0 {
		return
	}
	var data bytes.Buffer
	out := must(puffin.NewWriter(&data))
	c.fail(out.SetCreatedBy("icebergtest"))
	var blobs []puffin.BlobMetadata
	for _, d := range deletions {
		bitmap := dv.NewRoaringPositionBitmap()
		for _, p := range d.positions {
			bitmap.Set(uint64(p.index))
		}
		blobs = append(blobs, must(out.AddBlob(puffin.BlobMetadataInput{
			Type: puffin.BlobTypeDeletionVector, SnapshotID: inherited, SequenceNumber: inherited, Fields: []int32{},
			Properties: map[string]string{
				"referenced-data-file": d.positions[0].path, "cardinality": strconv.Itoa(len(d.positions)),
			},
		}, must(dv.SerializeDV(bitmap)))))
	}
	c.fail(out.Finish())
	location := c.writeFile("puffin", data.Bytes())
	for i, d := range deletions {
		content := &content{positions: d.positions, records: int64(len(d.positions)), fileBytes: int64(data.Len())}
		b := must(icebergo.NewDataFileBuilder(c.spec(d.partition.specID), icebergo.EntryContentPosDeletes, location,
			icebergo.PuffinFile, d.partition.values, nil, nil, content.records, content.fileBytes))
		b.ReferencedDataFile(d.positions[0].path).ContentOffset(blobs[i].Offset).ContentSizeInBytes(blobs[i].Length)
		c.add(b, d.partition, inherited, content)
	}
}

func (c *change) writeFile(extension string, data []byte) (location string) {
	folder := cmp.Or(c.table.Properties[iceberg.DataPathProperty], c.table.Location+"/data")
	location = folder + "/" + uuid.NewString() + "." + extension
	if !c.engine.SkipDataFiles {
		c.fail(c.engine.WriteFile(location, data))
	}
	return location
}

func (c *change) add(b *icebergo.DataFileBuilder, p partition, sequence int64, content *content) {
	f := &file{DataFile: b.Build(), partition: p, partitionKey: p.key(), sequence: sequence}
	c.added = append(c.added, f)
	c.engine.contents.Store(f.id(), content)
}

// must is for calls on values that this package built, so a failure is a fault of its own.
func must[T any](result T, err error) T {
	if err != nil {
		panic(fmt.Sprintf("icebergtest: %v", err))
	}
	return result
}
