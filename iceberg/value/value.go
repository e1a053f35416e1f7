package value

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"
)

// Value is one value of a column, or nil for none. It is a float64 for float
// and double, an unscaled *big.Int for decimal, a string of bytes for string,
// binary, fixed and uuid, and an int64 for every other type.
type Value any

// Type is an Iceberg type. Its family is its name without parameters.
type Type struct {
	Family string
	// Size is the precision of a decimal, or the length of a fixed.
	Size  int
	Scale int
}

// TypeNamed reads the name of a type, such as decimal(10, 2).
func TypeNamed(name string) Type {
	i := strings.IndexAny(name, "([")
	if i < 0 {
		return Type{Family: name}
	}
	t := Type{Family: name[:i]}
	// The scan stops at the first parameter that the type lacks, which stays zero.
	_, _ = fmt.Sscanf(strings.ReplaceAll(name[i+1:], " ", ""), "%d,%d", &t.Size, &t.Scale)
	return t
}

func (t Type) IsInteger() bool   { return t.Family == "int" || t.Family == "long" }
func (t Type) IsFloating() bool  { return t.Family == "float" || t.Family == "double" }
func (t Type) IsNumber() bool    { return t.IsInteger() || t.IsFloating() || t.Family == "decimal" }
func (t Type) IsTimestamp() bool { return strings.HasPrefix(t.Family, "timestamp") }
func (t Type) IsCalendar() bool  { return t.Family == "date" || t.IsTimestamp() }
func (t Type) IsBinary() bool    { return t.Family == "binary" || t.Family == "fixed" }
func (t Type) IsBytes() bool     { return t.IsBinary() || t.Family == "string" || t.Family == "uuid" }
func (t Type) inNanos() bool     { return strings.HasSuffix(t.Family, "_ns") }

// IsOrdered reports whether the type has values that Compare takes.
func (t Type) IsOrdered() bool {
	return t.IsNumber() || t.IsCalendar() || t.IsBytes() || t.Family == "time" || t.Family == "boolean"
}

const (
	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour
)

// TicksPerSecond is the resolution of a time or a timestamp.
func (t Type) TicksPerSecond() int64 {
	if t.inNanos() {
		return 1e9
	}
	return 1e6
}

// Compare orders two values of one type, neither of them nil or NaN.
func Compare(a, b Value) int {
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Compare(a, b.(float64))
	case string:
		return strings.Compare(a, b.(string))
	default:
		return a.(*big.Int).Cmp(b.(*big.Int))
	}
}

// IsNaN reports whether v is a float that is not a number.
func IsNaN(v Value) bool {
	number, ok := v.(float64)
	return ok && math.IsNaN(number)
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// product returns nil if a times b, which is positive, overflows.
func product(a, b int64) Value {
	if a*b/b != a {
		return nil
	}
	return a * b
}

// FromBytes reads the binary form of a bound, which may be of the narrower type
// that the column had before a promotion. It returns nil for anything else.
func (t Type) FromBytes(data []byte) Value {
	switch {
	case data == nil || !t.IsOrdered():
		return nil
	case t.IsBytes():
		return string(data)
	case t.Family == "decimal":
		return fromTwosComplement(data)
	case t.Family == "boolean" && len(data) == 1:
		return int64(min(data[0], 1))
	case len(data) == 8 && t.IsFloating():
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	case len(data) == 4 && t.IsFloating():
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	case len(data) == 8:
		return int64(binary.LittleEndian.Uint64(data))
	case len(data) == 4 && t.IsTimestamp():
		return product(int64(int32(binary.LittleEndian.Uint32(data))), secondsPerDay*t.TicksPerSecond())
	case len(data) == 4:
		return int64(int32(binary.LittleEndian.Uint32(data)))
	}
	return nil
}

// ToBytes returns the format's binary form of a value that is not nil.
func (t Type) ToBytes(v Value) []byte {
	switch v := v.(type) {
	case string:
		return []byte(v)
	case *big.Int:
		return twosComplement(v)
	case float64:
		if t.Family == "float" {
			return binary.LittleEndian.AppendUint32(nil, math.Float32bits(float32(v)))
		}
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))
	}
	data := binary.LittleEndian.AppendUint64(nil, uint64(v.(int64)))
	switch t.Family {
	case "boolean":
		return data[:1]
	case "int", "date":
		return data[:4]
	}
	return data
}

// Bool returns the value of a boolean.
func Bool(b bool) Value {
	if b {
		return int64(1)
	}
	return int64(0)
}

func fromTwosComplement(data []byte) Value {
	if len(data) == 0 {
		return nil
	}
	n := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// twosComplement returns n, big-endian, in the fewest bytes.
func twosComplement(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	data := twosComplement(new(big.Int).Not(n))
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}
