package rules

import (
	"fmt"
	"strings"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/value"
	"github.com/icefork/icefork/spec"
)

// Key is columns in which no two rows may be equal.
type Key []iceberg.Column

// Names returns the names of the columns.
func (k Key) Names() (names []string) {
	for _, c := range k {
		names = append(names, c.Name)
	}
	return names
}

// Describe says how so many rows break the rule, given the values of one.
func (k Key) Describe(count int64, example []value.Value) string {
	name, values := strings.Join(k.Names(), ", "), make([]string, len(k))
	for i, c := range k {
		values[i] = spell(c, example[i])
	}
	spelt := strings.Join(values, ", ")
	if len(k) > 1 {
		name, spelt = "("+name+")", "("+spelt+")"
	}
	return fmt.Sprintf("%s must be unique, and %s share a value, such as %s", name, countRows(count), spelt)
}

// Reference is a column, each of whose values must be in the column of another table.
type Reference struct {
	From iceberg.Column
	To   spec.Reference
}

// Unmatchable says why a version of the referenced table, which may be nil, matches no value. It is empty if values
// can be looked up there.
func (r Reference) Unmatchable(referenced *iceberg.Table) string {
	if referenced == nil {
		return "there would be no such table"
	}
	k := newChecker(referenced)
	if !k.checkKeyColumn(r.To.Column) {
		return k.violations[0]
	}
	typeName := k.byName[r.To.Column].Type
	from, to := value.TypeNamed(r.From.Type), value.TypeNamed(typeName)
	if from == to || from.IsInteger() && to.IsInteger() || from.IsFloating() && to.IsFloating() ||
		from.Family == "decimal" && to.Family == "decimal" && from.Scale == to.Scale {
		return ""
	}
	return fmt.Sprintf("that column is of type %s, not %s", typeName, r.From.Type)
}

// Describe says how so many rows break the rule, given the value of one and what Unmatchable said.
func (r Reference) Describe(count int64, example value.Value, unmatchable string) string {
	message := holds(r.From, count, example, fmt.Sprintf("not in %s.%s", r.To.Table, r.To.Column))
	return strings.TrimSuffix(message+": "+unmatchable, ": ")
}
