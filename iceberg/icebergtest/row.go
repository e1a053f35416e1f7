package icebergtest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	icebergo "github.com/apache/iceberg-go"

	"github.com/icefork/icefork/iceberg"
)

// Row is a row of a table made from Definition. Equality deletes go by ID.
type Row struct {
	ID     int64
	Month  int32
	Region string
	Value  int64
	// Extra has the values of ExtraColumns. Zero is null.
	Extra [len(ExtraColumns)]int64
}

// ExtraColumns name the columns that hold Row.Extra, once AddColumn has added them as ints or longs.
var ExtraColumns = [...]string{"extra_a", "extra_b"}

// The field ids of Row's columns, and the reserved ones.
const (
	idField = iota + 1
	monthField
	regionField
	valueField

	sequenceField = 2147483539
	rowIDField    = 2147483540
	positionField = 2147483545
	filePathField = 2147483546
)

var fieldIDs = map[string]int{"id": idField, "month": monthField, "region": regionField, "value": valueField}

// Filter picks rows.
type Filter func(Row) bool

// All picks every row.
func All(Row) bool { return true }

// InMonths picks the rows of these months.
func InMonths(months ...int32) Filter {
	return func(r Row) bool { return slices.Contains(months, r.Month) }
}

// WithIDs picks the rows with these ids.
func WithIDs(ids ...int64) Filter { return func(r Row) bool { return slices.Contains(ids, r.ID) } }

// Rows returns a row in the month for each id.
func Rows(month int32, ids ...int64) []Row {
	rows := make([]Row, len(ids))
	for i, id := range ids {
		rows[i] = Row{ID: id, Month: month}
	}
	return rows
}

// Definition defines a table of Rows. A partition field is a column, as in
// "month", or a transform of one, as in "bucket[4](id)".
func Definition(formatVersion int, partitionBy ...string) iceberg.TableDefinition {
	fields := []object{}
	for i, term := range partitionBy {
		fields = append(fields, partitionField(term, 1000+i))
	}
	return convert[iceberg.TableDefinition](object{
		"schema": object{"type": "struct", "schema-id": 0, "fields": []object{
			{"id": idField, "name": "id", "type": "long", "required": true},
			{"id": monthField, "name": "month", "type": "int", "required": false},
			{"id": regionField, "name": "region", "type": "string", "required": false},
			{"id": valueField, "name": "value", "type": "long", "required": false},
		}},
		"partition-spec": object{"spec-id": 0, "fields": fields},
		"properties":     object{"format-version": strconv.Itoa(formatVersion)},
	})
}

func partitionField(term string, fieldID int) object {
	transform, column, name := "identity", term, term
	if before, after, found := strings.Cut(term, "("); found {
		transform, column = before, strings.TrimSuffix(after, ")")
		name = column + "_" + strings.NewReplacer("[", "_", "]", "").Replace(transform)
	}
	return object{"name": name, "transform": transform, "source-id": fieldIDs[column], "field-id": fieldID}
}

type object = map[string]any

// convert recodes a value that this package built, so a failure is a fault of its own.
func convert[T any](value any) (result T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		panic(fmt.Sprintf("icebergtest: %v", err))
	}
	return result
}

// partition is a tuple of one spec, by partition field id.
type partition struct {
	specID int
	values map[int]any
}

func (p partition) key() string { return fmt.Sprint(p.specID, p.values) }

func partitionOf(spec icebergo.PartitionSpec, row Row) partition {
	columns := map[int]icebergo.Literal{
		idField: icebergo.Int64Literal(row.ID), monthField: icebergo.Int32Literal(row.Month),
		regionField: icebergo.StringLiteral(row.Region), valueField: icebergo.Int64Literal(row.Value),
	}
	p := partition{spec.ID(), map[int]any{}}
	for i := range spec.NumFields() {
		field := spec.Field(i)
		column, known := columns[field.SourceIDs[0]]
		p.values[field.FieldID] = nil
		if value := field.Transform.Apply(icebergo.Optional[icebergo.Literal]{Val: column, Valid: known}); value.Valid {
			p.values[field.FieldID] = value.Val.Any()
		}
	}
	return p
}
