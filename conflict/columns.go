package conflict

import (
	"fmt"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/spec"
)

// ColumnChange is a difference between two schemas, with what it means for readers and for old files.
type ColumnChange struct {
	spec.ColumnChange
	// BreaksReaders is set if a query or a writer that worked before may fail.
	BreaksReaders bool
	// BreaksFiles is set if a file written under the old schema may not fit the new one.
	BreaksFiles bool
}

func (c ColumnChange) String() string {
	switch c.Change {
	case spec.ChangeRenamed:
		return fmt.Sprintf("%s was renamed to %s", c.From, c.To)
	case spec.ColumnRetyped:
		return fmt.Sprintf("%s was retyped from %s to %s", c.Name, c.From, c.To)
	case spec.ChangeAdded:
		if c.BreaksFiles {
			return c.Name + " was added as a required column"
		}
	}
	return c.Name + " was " + strings.ReplaceAll(c.Change, "-", " ")
}

// CompareColumns lists how a table's current schema differs between two
// versions. Columns of one table are matched by id, those of two by name.
func CompareColumns(before, after *iceberg.Table) []ColumnChange {
	if before.Schema() == after.Schema() {
		return nil
	}
	old, current := indexColumns(before, after), indexColumns(after, before)
	var changes []ColumnChange
	note := func(c iceberg.Column, change, from, to string, breaksReaders, breaksFiles bool) {
		changes = append(changes, ColumnChange{
			spec.ColumnChange{Name: c.Name, Change: change, From: from, To: to}, breaksReaders, breaksFiles,
		})
	}
	for _, c := range current.columns {
		was, existed := old.match(c)
		if !existed {
			if old.hasParentOf(current, c) {
				note(c, spec.ChangeAdded, "", c.Type, c.Required, c.Required)
			}
			continue
		}
		if old.ownName(was) != current.ownName(c) {
			note(c, spec.ChangeRenamed, was.Name, c.Name, true, false)
		}
		if was.Type != c.Type {
			note(c, spec.ColumnRetyped, was.Type, c.Type, !promotes(was.Type, c.Type), !promotes(was.Type, c.Type))
		}
		if c.Required && !was.Required {
			note(c, spec.ColumnMadeRequired, "", "", true, true)
		}
		if was.Required && !c.Required {
			note(c, spec.ColumnMadeOptional, "", "", false, false)
		}
	}
	for _, c := range old.columns {
		if _, remains := current.match(c); !remains && current.hasParentOf(old, c) {
			note(c, spec.ColumnDropped, c.Type, "", true, false)
		}
	}
	return changes
}

type columnIndex struct {
	columns []iceberg.Column
	byID    map[int]iceberg.Column
	// byName is nil where columns are matched by id.
	byName map[string]iceberg.Column
	// ids turns the other version's ids into this one's.
	ids iceberg.Renumbering
}

func indexColumns(t, other *iceberg.Table) columnIndex {
	index, matchByID := columnIndex{columns: t.Schema().Columns(), byID: map[int]iceberg.Column{}}, t.UUID == other.UUID
	if matchByID {
		index.ids = other.RenumberingIn(t)
	} else {
		index.byName = map[string]iceberg.Column{}
	}
	for _, c := range index.columns {
		index.byID[c.ID] = c
		if !matchByID {
			index.byName[c.Name] = c
		}
	}
	return index
}

func (index columnIndex) match(c iceberg.Column) (match iceberg.Column, found bool) {
	if index.byName != nil {
		match, found = index.byName[c.Name]
	} else {
		match, found = index.byID[index.ids.Of(c.ID)]
	}
	return match, found
}

// hasParentOf is false for the fields of a struct that came or went as a whole.
func (index columnIndex) hasParentOf(other columnIndex, c iceberg.Column) bool {
	parent, nested := other.byID[c.ParentID]
	_, found := index.match(parent)
	return !nested || found
}

func (index columnIndex) ownName(c iceberg.Column) string {
	if parent, nested := index.byID[c.ParentID]; nested {
		return strings.TrimPrefix(c.Name, parent.Name+".")
	}
	return c.Name
}

// promotes reports whether the format lets files of one type be read as the other.
func promotes(from, to string) bool {
	var fromPrecision, fromScale, toPrecision, toScale int
	_, err := fmt.Sscanf(strings.ReplaceAll(from+to, " ", ""), "decimal(%d,%d)decimal(%d,%d)",
		&fromPrecision, &fromScale, &toPrecision, &toScale)
	if err == nil {
		return fromScale == toScale && fromPrecision <= toPrecision
	}
	return from == "unknown" || from == "int" && to == "long" || from == "float" && to == "double" ||
		from == "date" && (to == "timestamp" || to == "timestamp_ns")
}
