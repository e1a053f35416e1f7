package scan

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"strings"

	icebergo "github.com/apache/iceberg-go"
	"github.com/google/uuid"
)

// value is one value of a column, or nil for none. It is a float64 for float
// and double, an unscaled *big.Int for decimal, a string of bytes for string,
// binary, fixed and uuid, and an int64 for every other type.
type value any

// valueType is an Iceberg type. Its family is its name without parameters.
type valueType struct {
	family string
	scale  int
}

func typeNamed(name string) valueType {
	t := valueType{family: name}
	if i := strings.IndexAny(name, "(["); i >= 0 {
		t.family = name[:i]
		var precision int
		// Only a decimal has these. Any other type keeps a scale of zero.
		_, _ = fmt.Sscanf(strings.ReplaceAll(name[i:], " ", ""), "(%d,%d)", &precision, &t.scale)
	}
	return t
}

func (t valueType) isInteger() bool   { return t.family == "int" || t.family == "long" }
func (t valueType) isFloating() bool  { return t.family == "float" || t.family == "double" }
func (t valueType) isNumber() bool    { return t.isInteger() || t.isFloating() || t.family == "decimal" }
func (t valueType) isTimestamp() bool { return strings.HasPrefix(t.family, "timestamp") }
func (t valueType) isCalendar() bool  { return t.family == "date" || t.isTimestamp() }
func (t valueType) isBinary() bool    { return t.family == "binary" || t.family == "fixed" }
func (t valueType) isBytes() bool     { return t.isBinary() || t.family == "string" || t.family == "uuid" }
func (t valueType) inNanos() bool     { return strings.HasSuffix(t.family, "_ns") }

func (t valueType) isOrdered() bool {
	return t.isNumber() || t.isCalendar() || t.isBytes() || t.family == "time" || t.family == "boolean"
}

const (
	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour
)

// ticksPerSecond is the resolution of a time or a timestamp.
func (t valueType) ticksPerSecond() int64 {
	if t.inNanos() {
		return 1e9
	}
	return 1e6
}

// compare orders two values of one type, neither of them nil or NaN.
func compare(a, b value) int {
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

func isNaN(v value) bool {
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
func product(a, b int64) value {
	if a*b/b != a {
		return nil
	}
	return a * b
}

// fromBytes reads the binary form of a bound, which may be of the narrower type
// that the column had before a promotion. It returns nil for anything else.
func (t valueType) fromBytes(data []byte) value {
	switch {
	case data == nil || !t.isOrdered():
		return nil
	case t.isBytes():
		return string(data)
	case t.family == "decimal":
		return fromTwosComplement(data)
	case t.family == "boolean" && len(data) == 1:
		return int64(min(data[0], 1))
	case len(data) == 8 && t.isFloating():
		return math.Float64frombits(binary.LittleEndian.Uint64(data))
	case len(data) == 4 && t.isFloating():
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(data)))
	case len(data) == 8:
		return int64(binary.LittleEndian.Uint64(data))
	case len(data) == 4 && t.isTimestamp():
		return product(int64(int32(binary.LittleEndian.Uint32(data))), secondsPerDay*t.ticksPerSecond())
	case len(data) == 4:
		return int64(int32(binary.LittleEndian.Uint32(data)))
	}
	return nil
}

// fromPartition reads a value that iceberg-go found in a manifest. It returns nil for one of another type.
func (t valueType) fromPartition(stored any) value {
	v := plainValue(stored)
	fits := false
	switch v := v.(type) {
	case int64:
		fits = t.isInteger() || t.isCalendar() || t.family == "time" || t.family == "boolean"
	case float64:
		fits = t.isFloating()
	case *big.Int:
		fits = t.family == "decimal"
	case string:
		if t.family == "decimal" {
			return fromTwosComplement([]byte(v))
		}
		if id, err := uuid.Parse(v); t.family == "uuid" && err == nil {
			return string(id[:])
		}
		fits = t.isBytes()
	}
	if !fits {
		return nil
	}
	return v
}

func plainValue(stored any) value {
	switch v := stored.(type) {
	case bool:
		if v {
			return int64(1)
		}
		return int64(0)
	case int:
		return int64(v)
	case int32:
		return int64(v)
	case icebergo.Date:
		return int64(v)
	case icebergo.Time:
		return int64(v)
	case icebergo.Timestamp:
		return int64(v)
	case icebergo.TimestampNano:
		return int64(v)
	case float32:
		return float64(v)
	case []byte:
		return string(v)
	case [16]byte:
		return string(v[:])
	case uuid.UUID:
		return string(v[:])
	case icebergo.Decimal:
		return v.Val.BigInt()
	case icebergo.DecimalLiteral:
		return v.Val.BigInt()
	}
	return stored
}

func fromTwosComplement(data []byte) value {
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
