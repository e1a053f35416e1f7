package backup

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/icefork/icefork/branching/store"
)

func write(to io.Writer, h Header, dump func(store.Sink) error) error {
	header, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return seal(to, func(records io.Writer) error {
		w := &writer{to: records}
		if err := w.emit(appendText(nil, header)); err != nil {
			return err
		}
		if err := dump(w); err != nil {
			return err
		}
		return w.emit([]byte{tagEnd})
	})
}

// seal puts records between the first line and the checksum.
func seal(to io.Writer, fill func(records io.Writer) error) error {
	// With the buffer, an early failure writes nothing, so a server can still send an error response.
	buffered, sum := bufio.NewWriter(to), sha256.New()
	summed := io.MultiWriter(buffered, sum)
	if _, err := fmt.Fprintf(summed, "%s%d\n", Magic, format); err != nil {
		return err
	}
	// One goroutine leaves the other cores to the server's requests.
	records, err := zstd.NewWriter(summed, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(windowBytes))
	if err != nil {
		return err
	}
	if err := fill(records); err != nil {
		return err
	}
	if err := records.Close(); err != nil {
		return err
	}
	if _, err := buffered.Write(sum.Sum(nil)); err != nil {
		return err
	}
	return buffered.Flush()
}

// writer is the store.Sink that encodes.
type writer struct {
	to      io.Writer
	scratch []byte
}

func (w *writer) emit(record []byte) error {
	if len(record) > maxRowBytes {
		return fmt.Errorf("a row has %d bytes, and a backup takes none of over %d", len(record), maxRowBytes)
	}
	w.scratch = record[:0]
	_, err := w.to.Write(record)
	return err
}

func (w *writer) Table(name string, columns []string) error {
	record := binary.AppendUvarint(appendText(append(w.scratch, tagTable), name), uint64(len(columns)))
	for _, column := range columns {
		record = appendText(record, column)
	}
	return w.emit(record)
}

func (w *writer) Row(values []any) error {
	record := w.scratch
	record = append(record, tagRow)
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			record = append(record, tagNull)
		case bool:
			if v {
				record = append(record, tagTrue)
			} else {
				record = append(record, tagFalse)
			}
		case int64:
			record = binary.AppendVarint(append(record, tagInt), v)
		case string:
			record = appendText(append(record, tagText), v)
		case []byte:
			record = appendText(append(record, tagBinary), v)
		default:
			return fmt.Errorf("a backup cannot hold a value of the type %T", value)
		}
	}
	return w.emit(record)
}

func appendText[T string | []byte](record []byte, text T) []byte {
	return append(binary.AppendUvarint(record, uint64(len(text))), text...)
}
