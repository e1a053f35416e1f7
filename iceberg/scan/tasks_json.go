package scan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/icefork/icefork/iceberg/manifest"
)

// Dialect is how a client reads tasks.
type Dialect int

const (
	// Standard is the protocol as it is written: a bound is a value of its column's type.
	Standard Dialect = iota
	// HexBounds has the binary form of each bound in hex, which is all that iceberg-go reads.
	HexBounds
	// Java has HexBounds too, and no partition value whose type went with a dropped column.
	Java
)

// Tasks is the protocol's ScanTasks.
type Tasks struct {
	DeleteFiles []contentFile `json:"delete-files,omitempty"`
	FileTasks   []fileTask    `json:"file-scan-tasks"`
	PlanTasks   []string      `json:"plan-tasks,omitempty"`
}

type fileTask struct {
	DataFile contentFile     `json:"data-file"`
	Deletes  []int           `json:"delete-file-references,omitempty"`
	Residual json.RawMessage `json:"residual-filter,omitempty"`
}

type contentFile struct {
	Content      string  `json:"content"`
	Path         string  `json:"file-path"`
	Format       string  `json:"file-format"`
	SpecID       int     `json:"spec-id"`
	Partition    []any   `json:"partition"`
	Bytes        int64   `json:"file-size-in-bytes"`
	Records      int64   `json:"record-count"`
	KeyMetadata  string  `json:"key-metadata,omitempty"`
	SplitOffsets []int64 `json:"split-offsets,omitempty"`
	SortOrderID  *int    `json:"sort-order-id,omitempty"`

	FirstRowID  *int64    `json:"first-row-id,omitempty"`
	ColumnSizes columnMap `json:"column-sizes,omitzero"`
	ValueCounts columnMap `json:"value-counts,omitzero"`
	NullCounts  columnMap `json:"null-value-counts,omitzero"`
	NaNCounts   columnMap `json:"nan-value-counts,omitzero"`
	LowerBounds columnMap `json:"lower-bounds,omitzero"`
	UpperBounds columnMap `json:"upper-bounds,omitzero"`

	EqualityIDs   []int  `json:"equality-ids,omitempty"`
	DataFile      string `json:"referenced-data-file,omitempty"`
	ContentOffset *int64 `json:"content-offset,omitempty"`
	ContentBytes  *int64 `json:"content-size-in-bytes,omitempty"`
}

type columnMap struct {
	Keys   []int `json:"keys"`
	Values []any `json:"values"`
}

// Tasks returns the page as a client gets it.
//
// The residual is true where the partition proves the filter. Otherwise it is the whole filter in the client's own
// words, so the client can read it and no part is lost. Given none, Java fails and PyIceberg takes it for true.
func (page *Page) Tasks(dialect Dialect) Tasks {
	e := taskEncoder{Plan: page.plan, dialect: dialect, current: columnsOf(page.plan.table.Schema(), false)}
	tasks, indexes := Tasks{FileTasks: make([]fileTask, len(page.tasks))}, map[manifest.FileID]int{}
	for i, t := range page.tasks {
		encoded := fileTask{DataFile: e.dataFile(t.File), Residual: e.residual(t.File.Partition)}
		for _, deletes := range t.Deletes {
			index, listed := indexes[deletes.ID()]
			if !listed {
				index = len(tasks.DeleteFiles)
				indexes[deletes.ID()], tasks.DeleteFiles = index, append(tasks.DeleteFiles, e.deleteFile(deletes))
			}
			encoded.Deletes = append(encoded.Deletes, index)
		}
		slices.Sort(encoded.Deletes)
		encoded.Deletes = slices.Compact(encoded.Deletes)
		tasks.FileTasks[i] = encoded
	}
	if page.rest != nil {
		tasks.PlanTasks = []string{tokenBody{IsTask: true, state: *page.rest}.encode()}
	}
	return tasks
}

type taskEncoder struct {
	*Plan
	dialect Dialect
	current columns
}

func (e taskEncoder) residual(partition *manifest.Partition) json.RawMessage {
	if !e.state.Abridged && e.specs[partition.Spec.ID].mustMatchPartition(partition) {
		return json.RawMessage("true")
	}
	return e.state.Filter
}

func (e taskEncoder) file(content string, file *manifest.Entry) contentFile {
	fields := e.specs[file.Partition.Spec.ID].fields
	partition := make([]any, len(fields))
	for i, f := range fields {
		hasSourceType := f.transform.IsIdentity() || f.transform.Name == "truncate"
		if e.dialect != Java || !hasSourceType || e.current.byID[f.source.id] != nil {
			partition[i] = f.ToJSON(file.Partition.Values[i])
		}
	}
	return contentFile{
		Content: content, Path: file.Path, Format: strings.ToLower(file.Format),
		SpecID: file.Partition.Spec.ID, Partition: partition, Bytes: file.FileBytes, Records: file.Rows,
		KeyMetadata: upperHex(file.KeyMetadata), SplitOffsets: file.SplitOffsets, SortOrderID: file.SortOrderID,
	}
}

func (e taskEncoder) deleteFile(file *manifest.Entry) contentFile {
	if file.IsEqualityDelete() {
		encoded := e.file("equality-deletes", file)
		encoded.EqualityIDs = file.EqualityIDs
		return encoded
	}
	encoded := e.file("position-deletes", file)
	if file.IsVector() {
		encoded.ContentOffset, encoded.ContentBytes = file.VectorOffset, &file.Bytes
	}
	if first, last := pathRange(file); first == last {
		encoded.DataFile = first
	}
	return encoded
}

func (e taskEncoder) dataFile(file *manifest.Entry) contentFile {
	encoded := e.file("data", file)
	encoded.FirstRowID = file.FirstRowID
	ids := e.state.Stats
	if e.state.Abridged {
		ids = slices.Sorted(maps.Keys(e.types))
	}
	if len(ids) == 0 {
		return encoded
	}
	count := func(_ int, n int64) any { return n }
	encoded.ColumnSizes = pick(ids, file.ColumnSizes, count)
	encoded.ValueCounts = pick(ids, file.ValueCounts, count)
	encoded.NullCounts = pick(ids, file.NullCounts, count)
	encoded.NaNCounts = pick(ids, file.NaNCounts, count)
	encoded.LowerBounds = pick(ids, file.LowerBounds, e.bound)
	encoded.UpperBounds = pick(ids, file.UpperBounds, e.bound)
	return encoded
}

func (e taskEncoder) bound(id int, data []byte) any {
	if e.dialect != Standard {
		return upperHex(data)
	}
	return e.types[id].ToJSON(e.types[id].FromBytes(data))
}

func upperHex(data []byte) string { return fmt.Sprintf("%X", data) }

// pick encodes the entries that have one of the ids, but for those that encode to nil.
func pick[V any](ids []int, byID manifest.ByColumn[V], encode func(id int, v V) any) (picked columnMap) {
	for _, id := range ids {
		if v, ok := byID.Get(id); ok {
			if encoded := encode(id, v); encoded != nil {
				picked.Keys, picked.Values = append(picked.Keys, id), append(picked.Values, encoded)
			}
		}
	}
	return picked
}
