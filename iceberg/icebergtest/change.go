package icebergtest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"

	"github.com/icefork/icefork/iceberg"
)

// inherited stands for a null sequence number or row id.
const inherited = -1

const bytesPerRecord = 10

// change gathers the files that one snapshot adds and removes. It keeps its first error.
type change struct {
	engine *Engine
	op     Operation
	table  *iceberg.Table
	id     int64
	// The snapshot follows parent, and was computed from read.
	parent, read *iceberg.Snapshot
	live         []*file

	added   []*file
	removed map[fileID]*file
	err     error
}

func (e *Engine) newChange(table *iceberg.Table, op Operation) (c *change, err error) {
	c = &change{engine: e, op: op, table: table, id: 1 + rand.Int64N(math.MaxInt64), removed: map[fileID]*file{}}
	if op.startsAnew {
		return c, nil
	}
	c.parent = table.Current()
	if head, found := table.Refs[op.branchName()]; found {
		c.parent = table.Snapshot(head.SnapshotID)
	}
	c.read = c.parent
	if op.plannedAt != nil {
		c.read = op.plannedAt.Current()
	}
	c.live, err = e.liveFiles(c.parent)
	return c, err
}

func (c *change) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *change) failf(format string, args ...any) { c.fail(fmt.Errorf(format, args...)) }

func (c *change) tasks() []task {
	tasks, err := c.engine.plan(c.read)
	c.fail(err)
	return tasks
}

func (c *change) spec(id int) icebergo.PartitionSpec {
	spec, err := c.table.SpecByID(id).Native()
	c.fail(err)
	return spec
}

func (c *change) newLocation(extension string) string {
	return cmp.Or(c.table.Properties[iceberg.DataPathProperty], c.table.Location+"/data") + "/" + uuid.NewString() + "." +
		extension
}

type partitionRows struct {
	partition partition
	rows      []ScannedRow
}

// partitioned groups rows under the default spec, in order of first appearance.
func (c *change) partitioned(rows []ScannedRow) (groups []partitionRows) {
	spec, index := c.spec(c.table.DefaultSpecID), map[string]int{}
	for _, row := range rows {
		p := partitionOf(spec, row.Row)
		i, found := index[p.key()]
		if !found {
			i, index[p.key()] = len(groups), len(groups)
			groups = append(groups, partitionRows{partition: p})
		}
		groups[i].rows = append(groups[i].rows, row)
	}
	return groups
}

func (c *change) addRows(rows []ScannedRow, sequence int64) {
	for _, group := range c.partitioned(rows) {
		for rows := range slices.Chunk(group.rows, cmp.Or(c.op.rowsPerFile, len(group.rows))) {
			if c.table.FormatVersion < 3 {
				for i := range rows {
					rows[i].RowID, rows[i].Sequence = inherited, inherited
				}
			}
			b := c.newFile(icebergo.EntryContentData, c.newLocation("parquet"), icebergo.ParquetFile, group.partition, len(rows))
			if !c.op.omitsStatistics {
				describeRows(b, rows)
			}
			c.add(b, group.partition, sequence, &content{rows: rows})
		}
	}
}

// describeRows gives statistics for the id column, and for _row_id if the file stores any.
func describeRows(b *icebergo.DataFileBuilder, rows []ScannedRow) {
	columns := map[int][]int64{}
	for _, row := range rows {
		columns[idField] = append(columns[idField], row.ID)
		if row.RowID != inherited {
			columns[rowIDField] = append(columns[rowIDField], row.RowID)
		}
	}
	counts, nulls, lower, upper := map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for field, values := range columns {
		counts[field], nulls[field] = int64(len(rows)), int64(len(rows)-len(values))
		lower[field] = binary.LittleEndian.AppendUint64(nil, uint64(slices.Min(values)))
		upper[field] = binary.LittleEndian.AppendUint64(nil, uint64(slices.Max(values)))
	}
	b.ValueCounts(counts).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper)
}

func (c *change) addEqualityDelete(p partition, ids []int64) {
	b := c.newFile(icebergo.EntryContentEqDeletes, c.newLocation("parquet"), icebergo.ParquetFile, p, len(ids))
	c.add(b.EqualityFieldIDs([]int{idField}), p, inherited, &content{ids: ids})
}

// addPositionDelete names the data file in the bounds, as Java does, only if there is just one.
func (c *change) addPositionDelete(p partition, positions []position) {
	b := c.newFile(icebergo.EntryContentPosDeletes, c.newLocation("parquet"), icebergo.ParquetFile, p, len(positions))
	if path := positions[0].path; path == positions[len(positions)-1].path && !c.op.omitsStatistics {
		bounds := map[int][]byte{filePathField: []byte(path)}
		b.LowerBoundValues(bounds).UpperBoundValues(bounds)
	}
	c.add(b, p, inherited, &content{positions: positions})
}

func (c *change) addVector(puffin string, p partition, positions []position) {
	const magicBytes = 4
	offset := int64(magicBytes)
	for _, earlier := range c.added {
		offset += earlier.bytes()
	}
	b := c.newFile(icebergo.EntryContentPosDeletes, puffin, icebergo.PuffinFile, p, len(positions))
	b.ReferencedDataFile(positions[0].path).ContentOffset(offset).ContentSizeInBytes(int64(len(positions)))
	c.add(b, p, inherited, &content{positions: positions})
}

func (c *change) newFile(
	kind icebergo.ManifestEntryContent, location string, format icebergo.FileFormat, p partition, records int,
) *icebergo.DataFileBuilder {
	size := int64(bytesPerRecord * (1 + records))
	if format == icebergo.PuffinFile {
		// Every vector in a file must give it the same size.
		size = 4096
	}
	b, err := icebergo.NewDataFileBuilder(c.spec(p.specID), kind, location, format, p.values, nil, nil, int64(records),
		size)
	if err != nil {
		panic(fmt.Sprintf("icebergtest: %v", err))
	}
	return b
}

func (c *change) add(b *icebergo.DataFileBuilder, p partition, sequence int64, content *content) {
	f := &file{DataFile: b.Build(), partition: p, partitionKey: p.key(), sequence: sequence}
	c.added = append(c.added, f)
	c.engine.contents.Store(f.id(), content)
	c.fail(c.engine.writeDataFile(f.FilePath(), f.FileSizeBytes()))
}

// removeData removes a data file with its vector, as the format demands.
func (c *change) removeData(t task) {
	c.removed[t.id()] = t.file
	c.removeVector(t)
}

func (c *change) removeVector(t task) {
	if t.vector != nil {
		c.removed[t.vector.id()] = t.vector
	}
}

// removeStaleDeletes removes the delete files that can apply to none of the data files that will be live.
func (c *change) removeStaleDeletes() {
	data := slices.DeleteFunc(slices.Concat(c.live, c.added), func(f *file) bool {
		return !f.isData() || c.removed[f.id()] != nil || f.sequence == inherited
	})
	for _, f := range c.live {
		if !f.isData() && !slices.ContainsFunc(data, func(d *file) bool { return c.engine.hits(f, d) }) {
			c.removed[f.id()] = f
		}
	}
}
