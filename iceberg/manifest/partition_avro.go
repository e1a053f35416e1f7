package manifest

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/icefork/icefork/iceberg/value"
)

// storedField is a field of the partition record in the schema of a file that is being read.
type storedField struct {
	// key is the field's name in the decoded record.
	key      string
	id       int
	name     string
	inMillis bool
	// prefixedSize is the size of a fixed type that is being read as bytes, or else 0.
	prefixedSize int
}

// findStored returns, for each field of the spec, the stored field that holds its values.
// A field that the file lacks has no key, and reads as null, as it does in Java.
func findStored(spec *Spec, stored []storedField) []storedField {
	found := make([]storedField, len(spec.Fields))
	for i, field := range spec.Fields {
		at := slices.IndexFunc(stored, func(s storedField) bool { return s.id == field.ID })
		if at < 0 {
			at = slices.IndexFunc(stored, func(s storedField) bool {
				isTaken := slices.ContainsFunc(spec.Fields, func(f PartitionField) bool { return f.ID == s.id })
				return !isTaken && avroName(s.name) == avroName(field.Name)
			})
		}
		if at >= 0 && !field.isVoid() {
			found[i] = stored[at]
		}
	}
	return found
}

// fromAvro converts what Avro decoded, without logical types, to a value of the field's type.
func (f PartitionField) fromAvro(decoded any, inMillis bool) (value.Value, error) {
	t := f.Type()
	var v value.Value
	var fits bool
	switch decoded := decoded.(type) {
	case nil:
		return nil, nil
	case bool:
		v, fits = value.Bool(decoded), t.Family == "boolean"
	case int32:
		return f.fromAvro(int64(decoded), inMillis)
	case int64:
		if inMillis {
			decoded *= 1000
		}
		v, fits = decoded, t.IsInteger() || t.IsCalendar() || t.Family == "time"
	case float32:
		v, fits = float64(decoded), t.IsFloating()
	case float64:
		v, fits = decoded, t.IsFloating()
	case []byte:
		return f.fromAvro(string(decoded), inMillis)
	case string:
		v, fits = fromAvroBytes(t, decoded)
	}
	// Where the type is not known, the stored values still tell partitions apart.
	if fits || v != nil && (!t.IsOrdered() || !f.Transform.IsKnown()) {
		return v, nil
	}
	return nil, fmt.Errorf("the partition field %q is of type %s, but holds %.60v", f.Name, t.Family, decoded)
}

func fromAvroBytes(t value.Type, data string) (v value.Value, fits bool) {
	const uuidBytes = 16
	switch {
	case t.Family == "decimal":
		v = t.FromBytes([]byte(data))
		return v, v != nil
	case t.Family == "uuid" && len(data) != uuidBytes:
		id, err := uuid.Parse(data)
		return string(id[:]), err == nil
	}
	return data, t.IsBytes()
}

// toAvro is the reverse of fromAvro.
func (f PartitionField) toAvro(v value.Value) any {
	switch t := f.Type(); {
	case v == nil:
		return nil
	case t.Family == "boolean":
		return v != int64(0)
	case t.Family == "decimal":
		data, sign := t.ToBytes(v), []byte{0}
		if v.(*big.Int).Sign() < 0 {
			sign[0] = 0xFF
		}
		return append(bytes.Repeat(sign, max(0, decimalBytes(t.Size)-len(data))), data...)
	case t.IsBinary(), t.Family == "uuid":
		return t.ToBytes(v)
	}
	return v
}

// decimalBytes is the fewest bytes that hold a signed number of so many digits.
func decimalBytes(precision int) int {
	return int(math.Ceil((float64(precision)*math.Log2(10) + 1) / 8))
}

// avroType returns the type that Java writes for the field.
//
// Java defines a fixed type once, and refers to it by name after that. PyIceberg cannot read such a reference,
// so each field has a type of its own.
func (f PartitionField) avroType() any {
	t := f.Type()
	fixed := func(size int) object {
		return object{"type": "fixed", "name": fmt.Sprintf("%s_%d", t.Family, f.ID), "size": size}
	}
	switch t.Family {
	case "boolean", "int", "long", "float", "double", "string":
		return t.Family
	case "binary", "fixed":
		// Java cannot read Avro's fixed here: see hasPrefixedFixed. Every engine reads bytes.
		return "bytes"
	case "date":
		return object{"type": "int", "logicalType": "date"}
	case "time":
		return object{"type": "long", "logicalType": "time-micros"}
	case "timestamp", "timestamptz":
		return object{"type": "long", "logicalType": "timestamp-micros", "adjust-to-utc": t.Family == "timestamptz"}
	case "timestamp_ns", "timestamptz_ns":
		return object{"type": "long", "logicalType": "timestamp-nanos", "adjust-to-utc": t.Family == "timestamptz_ns"}
	case "uuid":
		return fixed(16).with("logicalType", "uuid")
	case "decimal":
		return fixed(decimalBytes(t.Size)).with("logicalType", "decimal").with("precision", t.Size).with("scale", t.Scale)
	}
	// Only null can be written for any other type.
	return "int"
}

// partitionRecord returns the Avro type of a spec's partitions.
func partitionRecord(spec *Spec) object {
	fields, taken := []object{}, map[string]bool{}
	for _, f := range spec.Fields {
		name := avroName(f.Name)
		for taken[name] {
			name += "_"
		}
		taken[name] = true
		field := optional(f.ID, name, f.avroType())
		if name != f.Name {
			field["iceberg-field-name"] = f.Name
		}
		fields = append(fields, field)
	}
	return record("r102", fields...)
}

var notInAvroNames = regexp.MustCompile(`^[0-9]|[^A-Za-z0-9_]`)

// avroName escapes a name as Java does. Java lets letters outside ASCII pass, which other Avro libraries refuse.
func avroName(name string) string {
	return notInAvroNames.ReplaceAllStringFunc(name, func(c string) string {
		if strings.ContainsAny(c, "0123456789") {
			return "_" + c
		}
		return fmt.Sprintf("_x%X", []rune(c)[0])
	})
}
