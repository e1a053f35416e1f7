package icebergtest

import (
	"cmp"
	"encoding/binary"
	"slices"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/iceberg"
)

// column is one column of a file. A value is an int64, a string or nil.
type column struct {
	iceberg.Column
	values []any
}

var (
	rowIDColumn    = iceberg.Column{ID: rowIDField, Name: "_row_id", Type: "long"}
	sequenceColumn = iceberg.Column{ID: sequenceField, Name: "_last_updated_sequence_number", Type: "long"}
	filePathColumn = iceberg.Column{ID: filePathField, Name: "file_path", Type: "string", Required: true}
	positionColumn = iceberg.Column{ID: positionField, Name: "pos", Type: "long", Required: true}
	idColumn       = iceberg.Column{ID: idField, Name: "id", Type: "long", Required: true}
)

func columnOf[T any](c iceberg.Column, rows []T, value func(T) any) column {
	values := make([]any, len(rows))
	for i, row := range rows {
		values[i] = value(row)
	}
	return column{c, values}
}

func nullIf(null, v int64) any {
	if v == null {
		return nil
	}
	return v
}

// columnsOf returns the columns of the schema that a Row has, and those of lineage for which some row has a value.
func columnsOf(schema *iceberg.Schema, rows []ScannedRow) (columns []column) {
	add := func(c iceberg.Column, value func(ScannedRow) any) {
		columns = append(columns, columnOf(c, rows, value))
	}
	for _, c := range schema.Columns() {
		switch extra := slices.Index(ExtraColumns[:], c.Name); {
		case c.ID == regionField && c.Type == "string":
			add(c, func(r ScannedRow) any { return r.Region })
		case c.Type != "int" && c.Type != "long":
		case c.ID == idField:
			add(c, func(r ScannedRow) any { return r.ID })
		case c.ID == monthField:
			add(c, func(r ScannedRow) any { return int64(r.Month) })
		case c.ID == valueField:
			add(c, func(r ScannedRow) any { return r.Value })
		case extra >= 0:
			add(c, func(r ScannedRow) any { return nullIf(0, r.Extra[extra]) })
		}
	}
	if slices.ContainsFunc(rows, func(r ScannedRow) bool { return r.RowID != inherited }) {
		add(rowIDColumn, func(r ScannedRow) any { return nullIf(inherited, r.RowID) })
	}
	if slices.ContainsFunc(rows, func(r ScannedRow) bool { return r.Sequence != inherited }) {
		add(sequenceColumn, func(r ScannedRow) any { return nullIf(inherited, r.Sequence) })
	}
	return columns
}

// extraIDs has the field id of each of ExtraColumns in one schema, or zero.
type extraIDs [len(ExtraColumns)]int

func extraIDsOf(schema *iceberg.Schema) (ids extraIDs) {
	for _, c := range schema.Columns() {
		if i := slices.Index(ExtraColumns[:], c.Name); i >= 0 {
			ids[i] = c.ID
		}
	}
	return ids
}

// rowsOf is the reverse of columnsOf. It goes by field id, and reads a null as zero.
func rowsOf(columns []column, count int64, extras extraIDs) []ScannedRow {
	rows := slices.Repeat([]ScannedRow{{RowID: inherited, Sequence: inherited}}, int(count))
	for _, c := range columns {
		extra := slices.Index(extras[:], c.ID)
		for i, v := range c.values {
			number, _ := v.(int64)
			switch row := &rows[i]; {
			case v == nil:
			case c.ID == idField:
				row.ID = number
			case c.ID == monthField:
				row.Month = int32(number)
			case c.ID == regionField:
				row.Region, _ = v.(string)
			case c.ID == valueField:
				row.Value = number
			case c.ID == rowIDField:
				row.RowID = number
			case c.ID == sequenceField:
				row.Sequence = number
			case extra >= 0:
				row.Extra[extra] = number
			}
		}
	}
	return rows
}

// extremes returns the least and the greatest value, which are nil if there are only nulls.
func (c column) extremes() (least, greatest any, nulls int64) {
	for _, v := range c.values {
		switch {
		case v == nil:
			nulls++
		case least == nil:
			least, greatest = v, v
		case compareValues(v, least) < 0:
			least = v
		case compareValues(v, greatest) > 0:
			greatest = v
		}
	}
	return least, greatest, nulls
}

func compareValues(a, b any) int {
	if text, isText := a.(string); isText {
		return cmp.Compare(text, b.(string))
	}
	return cmp.Compare(a.(int64), b.(int64))
}

func (c column) encodeBound(v any) []byte {
	switch c.Type {
	case "int":
		return binary.LittleEndian.AppendUint32(nil, uint32(v.(int64)))
	case "long":
		return binary.LittleEndian.AppendUint64(nil, uint64(v.(int64)))
	}
	return []byte(v.(string))
}

// decodeBound returns nil for a number that is neither an int nor a long.
func (c column) decodeBound(bound []byte) any {
	switch {
	case c.Type == "string":
		return string(bound)
	case len(bound) == 4:
		return int64(int32(binary.LittleEndian.Uint32(bound)))
	case len(bound) == 8:
		return int64(binary.LittleEndian.Uint64(bound))
	}
	return nil
}

// describe gives a file the statistics of its columns.
func describe(b *icebergo.DataFileBuilder, columns []column) {
	counts, nulls, lower, upper := map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for _, c := range columns {
		least, greatest, nullCount := c.extremes()
		counts[c.ID], nulls[c.ID] = int64(len(c.values)), nullCount
		if least != nil {
			lower[c.ID], upper[c.ID] = c.encodeBound(least), c.encodeBound(greatest)
		}
	}
	b.ValueCounts(counts).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper)
}
