package rows

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/icefork/icefork/iceberg/value"
)

// vector presents an Arrow array as values of a field's type, whatever type the file stored them in.
// It is valid only as long as its batch.
type vector struct {
	*field
	// isNull is nil if no value is null. hashAt and valueAt are not called for a null.
	isNull func(i int) bool
	hashAt func(i int) Hash
	// valueAt returns a value.Value for a primitive type, and the JSON form for a nested type.
	valueAt func(i int) any
	// values is nil for a constant.
	values arrow.Array
	// members are the fields of a struct that the file holds, the elements of a list, or the keys and values of a map.
	members []*vector
	// items are the elements of a list, or the keys and the values of a map. Those of each row are at its offsets.
	items   []*vector
	offsets func(i int) (start, end int64)
}

func (v *vector) null(i int) bool { return v.isNull != nil && v.isNull(i) }

func (v *vector) hash(i int) Hash {
	if v.null(i) {
		return hashNull(v.seed)
	}
	return v.hashAt(i)
}

// addHashes adds the hash of each of the rows to its sum.
func (v *vector) addHashes(sums []Hash, rows []int) {
	hash := v.hash
	if v.isNull == nil {
		hash = v.hashAt
	}
	for i, row := range rows {
		sums[i] = sums[i].plus(hash(row))
	}
}

func (v *vector) value(i int) any {
	if v.null(i) {
		return nil
	}
	return v.valueAt(i)
}

// json returns what encodes as the format's JSON single-value form, but with the fields of a struct by name.
func (v *vector) json(i int) any {
	if len(v.children) > 0 {
		return v.value(i)
	}
	return v.typ.ToJSON(v.value(i))
}

// member returns a field of a struct, which is null wherever the struct is.
func (v *vector) member(f *field) *vector {
	at := slices.IndexFunc(v.members, func(m *vector) bool { return m.field == f })
	if at < 0 {
		return constantVector(f, nil)
	}
	own, member := v.members[at], *v.members[at]
	member.isNull = func(i int) bool { return v.null(i) || own.null(i) }
	return &member
}

func constantVector(f *field, constant value.Value) *vector {
	if constant == nil {
		return &vector{field: f, isNull: func(int) bool { return true }}
	}
	hash := hashValue(constant, f.seed)
	return &vector{field: f, hashAt: func(int) Hash { return hash }, valueAt: func(int) any { return constant }}
}

// bindMember finds a field among the stored fields of a struct, or of the whole file.
func (p *parquetFile) bindMember(f *field, stored []storedField, arrayAt func(int) arrow.Array) (*vector, error) {
	if at := indexOfStored(stored, f.id); at >= 0 {
		return p.bind(f, stored[at], arrayAt(at))
	}
	partition := p.entry.Partition
	for i, source := range partition.Spec.Fields {
		if source.SourceID == f.id && source.Transform.IsIdentity() {
			return constantVector(f, promote(partition.Values[i], source.Source, f.typ)), nil
		}
	}
	return constantVector(f, f.initial), nil
}

func (p *parquetFile) bind(f *field, stored storedField, values arrow.Array) (*vector, error) {
	if f.typ.Family == "variant" {
		return nil, fmt.Errorf("the column %s is a variant, which the server cannot read: use an engine", f.path)
	}
	if extension, ok := values.(array.ExtensionArray); ok {
		values = extension.Storage()
	}
	if values.DataType().ID() == arrow.NULL || f.typ.Family == "unknown" {
		return constantVector(f, nil), nil
	}
	v := &vector{field: f, values: values}
	if values.NullN() > 0 {
		v.isNull = values.IsNull
	}
	var err error
	switch values := values.(type) {
	case *array.Struct:
		err = p.bindStruct(v, stored, values)
	case *array.Map:
		err = p.bindMap(v, stored, values)
	case *array.List:
		err = p.bindList(v, stored, values)
	default:
		v.bindPrimitive(values)
	}
	if err == nil && v.hashAt == nil {
		err = fmt.Errorf("it holds %s in the column %s, which is of type %s", values.DataType(), f.path, f.typeName)
	}
	return v, err
}

// The functions below leave a vector unbound if the array does not fit the field's type.

func (p *parquetFile) bindStruct(v *vector, stored storedField, values *array.Struct) error {
	if v.typ.Family != "struct" {
		return nil
	}
	for _, child := range v.children {
		member, err := p.bindMember(child, stored.children, values.Field)
		if err != nil {
			return err
		}
		v.members = append(v.members, member)
	}
	v.hashAt = func(i int) (sum Hash) {
		for _, member := range v.members {
			sum = sum.plus(member.hash(i))
		}
		return sum.rehash(v.seed)
	}
	v.valueAt = func(i int) any {
		object := make(map[string]any, len(v.members))
		for _, member := range v.members {
			object[member.name] = member.json(i)
		}
		return object
	}
	return nil
}

func (p *parquetFile) bindList(v *vector, stored storedField, lists *array.List) error {
	if v.typ.Family != "list" {
		return nil
	}
	elements, err := p.bind(v.children[0], stored.children[0], lists.ListValues())
	if err != nil {
		return err
	}
	v.members = []*vector{elements}
	v.items, v.offsets = []*vector{elements}, lists.ValueOffsets
	v.hashAt = func(i int) (chain Hash) {
		for at, end := lists.ValueOffsets(i); at < end; at++ {
			chain = chain.plus(elements.hash(int(at))).rehash(v.seed)
		}
		return chain.rehash(v.seed)
	}
	v.valueAt = func(i int) any { return elements.jsonList(placesIn(lists, i)) }
	return nil
}

func (p *parquetFile) bindMap(v *vector, stored storedField, maps *array.Map) error {
	if v.typ.Family != "map" {
		return nil
	}
	keys, err := p.bind(v.children[0], stored.children[0], maps.Keys())
	if err != nil {
		return err
	}
	values, err := p.bind(v.children[1], stored.children[1], maps.Items())
	if err != nil {
		return err
	}
	v.members = []*vector{keys, values}
	v.items, v.offsets = []*vector{keys, values}, maps.ValueOffsets
	// A sum is the same in any order.
	v.hashAt = func(i int) (sum Hash) {
		for at, end := maps.ValueOffsets(i); at < end; at++ {
			sum = sum.plus(keys.hash(int(at)).plus(values.hash(int(at))).rehash(v.seed))
		}
		return sum.rehash(v.seed)
	}
	v.valueAt = func(i int) any {
		places := placesIn(maps, i)
		keys.sort(places)
		return map[string]any{"keys": keys.jsonList(places), "values": values.jsonList(places)}
	}
	return nil
}

// placesIn returns where the items of one list or map are.
func placesIn(lists array.ListLike, i int) (places []int) {
	for at, end := lists.ValueOffsets(i); at < end; at++ {
		places = append(places, int(at))
	}
	return places
}

// sort orders the keys of a map, so that equal maps look equal.
func (v *vector) sort(places []int) {
	slices.SortStableFunc(places, func(a, b int) int {
		if v.typ.IsOrdered() && !v.null(a) && !v.null(b) {
			return value.Compare(v.value(a), v.value(b))
		}
		return strings.Compare(fmt.Sprint(v.json(a)), fmt.Sprint(v.json(b)))
	})
}

func (v *vector) jsonList(places []int) []any {
	items := make([]any, len(places))
	for i, at := range places {
		items[i] = v.json(at)
	}
	return items
}
