package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/icefork/icefork/branching/store"
)

// ErrDamaged is the error of a backup that is not as it was written.
var ErrDamaged = errors.New("the backup is cut short or damaged")

// read calls use with the header, and a function that replays the records. The replay succeeds only if the checksum
// matches.
func read(from io.Reader, use func(h Header, replay func(store.Sink) error) error) error {
	file := &checksumReader{from: bufio.NewReaderSize(from, 64<<10), sum: sha256.New()}
	if err := file.readFirstLine(); err != nil {
		return err
	}
	records, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer records.Close()
	r := &reader{from: bufio.NewReader(records), remaining: maxRowBytes}
	var header Header
	text := r.text()
	if r.err == nil {
		r.err = json.Unmarshal(text, &header)
	}
	if r.err != nil {
		return file.classify(r.err)
	}
	return use(header, func(to store.Sink) error {
		if err := r.replay(to); err != nil {
			return err
		}
		if r.err == nil && !file.checksumMatches() {
			r.err = errors.New("its checksum does not match")
		}
		return file.classify(r.err)
	})
}

// checksumReader reads and hashes a file, all but the checksum at its end.
type checksumReader struct {
	from *bufio.Reader
	sum  hash.Hash
	// err is an I/O error, which says nothing about the file's content.
	err error
}

func (s *checksumReader) readFirstLine() error {
	start, err := s.from.Peek(len(Magic) + 10)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	line, _, _ := strings.Cut(string(start), "\n")
	number, isBackup := strings.CutPrefix(line, Magic)
	version, _ := strconv.Atoi(number)
	switch {
	case !isBackup:
		return errors.New("it is not an Icefork backup")
	case version > format:
		return fmt.Errorf("a newer Icefork wrote it (backup format %d; this one knows %d): upgrade Icefork", version, format)
	case version < 1:
		return ErrDamaged
	}
	_, err = io.CopyN(io.Discard, s, int64(len(line))+1)
	return s.classify(err)
}

func (s *checksumReader) Read(into []byte) (int, error) {
	ahead, err := s.from.Peek(min(len(into)+sha256.Size, s.from.Size()))
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
		return 0, err
	}
	if len(ahead) <= sha256.Size {
		return 0, err
	}
	n := copy(into, ahead[:len(ahead)-sha256.Size])
	s.sum.Write(into[:n])
	return s.from.Discard(n)
}

func (s *checksumReader) checksumMatches() bool {
	rest, _ := s.from.Peek(sha256.Size + 1)
	return bytes.Equal(rest, s.sum.Sum(nil))
}

// classify returns the I/O error if there was one. Any other error means that the backup is damaged.
func (s *checksumReader) classify(err error) error {
	if err == nil || s.err != nil {
		return s.err
	}
	return fmt.Errorf("%w: %s", ErrDamaged, err.Error())
}

// reader decodes records. After its first error it returns zeros.
type reader struct {
	from *bufio.Reader
	// remaining is how many more bytes the current record may have.
	remaining uint64
	err       error
}

// replay passes the records to a sink. It returns the sink's error, and leaves a decoding error in r.err.
func (r *reader) replay(to store.Sink) error {
	const maxTables = 1000
	var columns []string
	tables := 0
	for r.err == nil {
		r.remaining = maxRowBytes
		switch tag := r.tag(); {
		case tag == tagTable && tables < maxTables:
			tables++
			name := r.name()
			columns = r.columns()
			if r.err != nil {
				break
			}
			if err := to.Table(name, columns); err != nil {
				return err
			}
		case tag == tagRow && len(columns) > 0:
			row := make([]any, len(columns))
			for i := range row {
				row[i] = r.value()
			}
			if r.err != nil {
				break
			}
			if err := to.Row(row); err != nil {
				return err
			}
		case tag == tagEnd:
			_, end := r.from.ReadByte()
			r.require(end == io.EOF, "it does not end after its last record") // io.ErrUnexpectedEOF is damage too
			return nil
		default:
			r.require(false, "a record is out of place")
		}
	}
	return nil
}

func (r *reader) require(holds bool, otherwise string) {
	if !holds && r.err == nil {
		r.err = errors.New(otherwise)
	}
}

func (r *reader) tag() (tag byte) {
	if r.err == nil {
		tag, r.err = r.from.ReadByte()
	}
	return tag
}

func (r *reader) count(limit uint64) (n uint64) {
	if r.err == nil {
		n, r.err = binary.ReadUvarint(r.from)
	}
	r.require(n <= limit, "a length is past its limit")
	if r.err != nil {
		return 0
	}
	return n
}

// text grows as bytes arrive, so that a damaged length costs no memory.
func (r *reader) text() []byte {
	length := int(r.count(r.remaining))
	r.remaining -= uint64(length)
	text := []byte{}
	for len(text) < length && r.err == nil {
		have := len(text)
		more := min(length-have, max(have, 64<<10))
		text = slices.Grow(text, more)[:have+more]
		_, r.err = io.ReadFull(r.from, text[have:])
	}
	return text
}

func (r *reader) name() string {
	const maxNameBytes = 255
	r.remaining = maxNameBytes
	return string(r.text())
}

func (r *reader) columns() []string {
	columns := make([]string, r.count(maxColumns))
	for i := range columns {
		columns[i] = r.name()
	}
	return columns
}

func (r *reader) value() any {
	switch tag := r.tag(); tag {
	case tagNull:
		return nil
	case tagFalse, tagTrue:
		return tag == tagTrue
	case tagInt:
		var n int64
		n, r.err = binary.ReadVarint(r.from)
		return n
	case tagText:
		return string(r.text())
	case tagBinary:
		return r.text()
	}
	r.require(false, "a value has no known type")
	return nil
}
