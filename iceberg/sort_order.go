package iceberg

import (
	"fmt"
	"slices"
	"strings"
)

const unsortedOrderID = 0

// SortOrder says how rows are ordered within a file. It is immutable.
type SortOrder struct {
	ID int

	fields  []sortOrderField
	unknown string
}

type sortOrderField struct {
	sourceID                        int
	transform, direction, nullOrder string
	unknown                         string
}

// Equal reports whether the orders have the same fields. It ignores their ids.
func (s *SortOrder) Equal(other *SortOrder) bool {
	if s == nil || other == nil {
		return s == other
	}
	return slices.EqualFunc(s.fields, other.fields, func(a, b sortOrderField) bool {
		a.unknown = b.unknown
		return a == b
	})
}

// UnmarshalJSON reads an order. It is checked against a schema when a table takes it.
func (s *SortOrder) UnmarshalJSON(data []byte) error {
	return readRequestPart(s, data, "sort order", parseSortOrder)
}

// MarshalJSON writes the order as it stands in a metadata file.
func (s *SortOrder) MarshalJSON() ([]byte, error) { return encodedJSON(s.write), nil }

func parseSortOrder(o *jsonObject) *SortOrder {
	return &SortOrder{
		ID:      memberOr(o, "order-id", (*jsonObject).integer, unsortedOrderID),
		fields:  readObjects(o, "fields", parseSortOrderField),
		unknown: o.unread(),
	}
}

func parseSortOrderField(o *jsonObject) sortOrderField {
	f := sortOrderField{
		sourceID:  o.integer("source-id"),
		transform: parseTransform(o),
		direction: strings.ToLower(o.text("direction")),
		nullOrder: strings.ToLower(o.text("null-order")),
		unknown:   o.unread(),
	}
	if f.direction != "asc" && f.direction != "desc" {
		o.failf("direction must be asc or desc, not %q", f.direction)
	}
	if f.nullOrder != "nulls-first" && f.nullOrder != "nulls-last" {
		o.failf("null-order must be nulls-first or nulls-last, not %q", f.nullOrder)
	}
	return f
}

// bind checks that rows of the schema can be sorted this way.
func (s *SortOrder) bind(schema *Schema) error {
	for _, f := range s.fields {
		source := schema.byID[f.sourceID]
		if source == nil {
			return fmt.Errorf("cannot find source column for sort field: %s(%d)", f.transform, f.sourceID)
		}
		if err := checkTransformSource(f.transform, source); err != nil {
			return err
		}
	}
	return nil
}

func (s *SortOrder) orderID() int { return s.ID }

func (s *SortOrder) write(w *jsonWriter) {
	w.open('{')
	w.key("order-id").integer(s.ID)
	writeArray(w, "fields", s.fields, func(f sortOrderField, w *jsonWriter) {
		w.open('{')
		w.key("transform").text(f.transform)
		w.key("source-id").integer(f.sourceID)
		w.key("direction").text(f.direction)
		w.key("null-order").text(f.nullOrder)
		w.splice(f.unknown)
		w.close('}')
	})
	w.splice(s.unknown)
	w.close('}')
}
