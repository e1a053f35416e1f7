package backup

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store"
)

// calls is a store.Sink that remembers. A table is a []string of its name and columns, and a row an []any.
type calls []any

func (c *calls) Table(name string, columns []string) error {
	*c = append(*c, append([]string{name}, columns...))
	return nil
}

func (c *calls) Row(values []any) error {
	*c = append(*c, values)
	return nil
}

func (c *calls) replay(to store.Sink) (err error) {
	for _, call := range *c {
		switch call := call.(type) {
		case []string:
			err = errors.Join(err, to.Table(call[0], call[1:]))
		case []any:
			err = errors.Join(err, to.Row(call))
		}
	}
	return err
}

var (
	sampleHeader = Header{Schema: 7, TakenAt: time.Date(2025, 5, 19, 6, 11, 33, 0, time.UTC), Warehouse: "s3://lake"}
	sample       = calls{
		[]string{"t", "a", "b"}, []any{nil, int64(math.MinInt64)}, []any{true, false}, []any{"é", []byte{0, 255}},
		[]any{"", []byte{}},
		[]string{"empty", "c"},
	}
)

const sampleRecords = "\x46" + `{"schema":7,"taken-at":"2025-05-19T06:11:33Z","warehouse":"s3://lake"}` +
	"T\x01t\x02\x01a\x01b" + "R0i\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01" + "Rtf" + "Rs\x02éb\x02\x00\xff" +
	"Rs\x00b\x00" + "T\x05empty\x01\x01c" + "E"

func encode(t testing.TB, c calls) []byte {
	var file bytes.Buffer
	require.NoError(t, write(&file, sampleHeader, c.replay))
	return file.Bytes()
}

func sealed(t testing.TB, records string) []byte {
	var file bytes.Buffer
	require.NoError(t, seal(&file, func(to io.Writer) error {
		_, err := io.WriteString(to, records)
		return err
	}))
	return file.Bytes()
}

func decode(from io.Reader) (c calls, err error) {
	err = read(from, func(_ Header, replay func(store.Sink) error) error { return replay(&c) })
	return c, err
}

// If this fails, the format changed: raise its number, and go on reading the old one.
func TestTheStoredFormOfABackup(t *testing.T) {
	require.Equal(t, sealed(t, sampleRecords), encode(t, sample))

	written, err := hex.DecodeString("496365666f726b206261636b757020310a" +
		"28b52ffd0400c10300467b22736368656d61223a372c2274616b656e2d6174223a2232303235" +
		"2d30352d31395430363a31313a33335a222c2277617265686f757365223a2273333a2f2f6c616b65227d5401740201610162523069ffff" +
		"ffffffffffffff01527466527302c3a9620200ff52730062005405656d7074790101634591ee63b233eb36cd90a3ec7eb0e36597d14172" +
		"e9a12d886e443dccd8facb2bc54fe48120")
	require.NoError(t, err)
	decoded, err := decode(iotest.OneByteReader(bytes.NewReader(written)))
	require.NoError(t, err)
	require.Equal(t, sample, decoded)
	summary, err := Check(bytes.NewReader(written))
	require.NoError(t, err)
	require.Equal(t, Summary{sampleHeader, map[string]int64{"t": 4, "empty": 0}}, summary)
}

func TestALargeValueSurvives(t *testing.T) {
	large := calls{[]string{"t", "a"}, []any{strings.Repeat("large ", 1<<20)}}
	decoded, err := decode(bytes.NewReader(encode(t, large)))
	require.NoError(t, err)
	require.True(t, decoded[1].([]any)[0] == large[1].([]any)[0])
}

func TestAnyCutOrChangedByteIsRefused(t *testing.T) {
	file := encode(t, sample)
	for i := range file {
		changed := slices.Clone(file)
		changed[i] ^= 1 << (i % 8)
		for _, bad := range [][]byte{file[:i], changed, slices.Insert(slices.Clone(file), i+1, 0)} {
			if _, err := Check(bytes.NewReader(bad)); i > len(Magic)+1 {
				require.ErrorIs(t, err, ErrDamaged, "at byte %d", i)
			} else {
				require.Error(t, err, "at byte %d", i)
			}
		}
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	broken := errors.New("the disk broke")
	for cause, from := range map[string]io.Reader{
		"not an Icefork backup":    strings.NewReader("SQLite format 3\x00"),
		"backup format 2":          strings.NewReader(Magic + "2\n" + strings.Repeat("x", 100)),
		"out of place":             bytes.NewReader(sealed(t, "\x02{}R0E")),
		"past its limit":           bytes.NewReader(sealed(t, "\x02{}T\x01t\x01\x01aRb\xff\xff\xff\xff\x7f")),
		"no known type":            bytes.NewReader(sealed(t, "\x02{}T\x01t\x01\x01aRxE")),
		"after its last record":    bytes.NewReader(sealed(t, "\x02{}EE")),
		"damaged: EOF":             bytes.NewReader(sealed(t, "\x02{}")),
		"^" + broken.Error() + "$": io.MultiReader(bytes.NewReader(encode(t, sample)[:90]), iotest.ErrReader(broken)),
	} {
		_, err := Check(from)
		require.Error(t, err, cause)
		require.Regexp(t, cause, err.Error())
	}
}

func TestABackupThatFailsToBeginWritesNothing(t *testing.T) {
	var file bytes.Buffer
	require.Error(t, write(&file, sampleHeader, func(store.Sink) error { return errors.New("no database") }))
	require.Zero(t, file.Len())
}

// FuzzRead takes its input as a file, and also as the records of one, since no mutation gets past a checksum.
func FuzzRead(f *testing.F) {
	f.Add(encode(f, sample))
	f.Add([]byte(sampleRecords))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, sealed(t, string(data))} {
			if decoded, err := decode(bytes.NewReader(file)); err == nil {
				again, err := decode(bytes.NewReader(encode(t, decoded)))
				require.NoError(t, err)
				require.Equal(t, decoded, again)
			}
		}
	})
}
