package backup

import (
	"context"
	"io"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
)

// Magic is how every backup begins, whatever its format.
const Magic = "Icefork backup "

const (
	format = 1
	// maxRowBytes and windowBytes bound the memory that reading takes.
	maxRowBytes = 256 << 20
	windowBytes = 4 << 20
	maxColumns  = 1000
)

const (
	tagTable, tagRow, tagEnd   = 'T', 'R', 'E'
	tagNull, tagFalse, tagTrue = '0', 'f', 't'
	tagInt, tagText, tagBinary = 'i', 's', 'b'
)

// Header describes the lake that was backed up.
type Header struct {
	Schema int64 `json:"schema"`
	// TakenAt is just before the moment that the backup shows.
	TakenAt   time.Time `json:"taken-at"`
	Warehouse string    `json:"warehouse"`
}

// Summary describes a complete backup.
type Summary struct {
	Header
	// Rows counts the rows of each table.
	Rows map[string]int64 `json:"rows"`
}

// Write backs up a lake's database as it is at one moment. If Write fails, its partial output never passes Check.
func Write(ctx context.Context, lake *branching.Lake, to io.Writer) error {
	if err := access.Of(ctx).Administer("back up the lake"); err != nil {
		return err
	}
	header := Header{Schema: lake.Store().Schema(), TakenAt: lake.Now().UTC(), Warehouse: lake.Files().Warehouse().Root()}
	return write(to, header, func(sink store.Sink) error { return lake.Store().Dump(ctx, sink) })
}

// Check reads a backup to its end, and fails if the backup is cut short or damaged.
func Check(from io.Reader) (Summary, error) {
	counter := &rowCounter{rows: map[string]int64{}}
	var header Header
	err := read(from, func(h Header, replay func(store.Sink) error) error {
		header = h
		return replay(counter)
	})
	return Summary{header, counter.rows}, err
}

// Restore fills the empty database at the given address in one transaction.
// It blocks that database's GC until an operator confirms the owner.
func Restore(ctx context.Context, from io.Reader, database string) error {
	if err := access.Of(ctx).Administer("restore a backup"); err != nil {
		return err
	}
	return read(from, func(h Header, replay func(store.Sink) error) error {
		return store.Load(ctx, database, h.Schema, h.TakenAt, replay)
	})
}

type rowCounter struct {
	rows  map[string]int64
	table string
}

func (c *rowCounter) Table(name string, _ []string) error {
	c.table = name
	c.rows[name] = 0
	return nil
}

func (c *rowCounter) Row([]any) error {
	c.rows[c.table]++
	return nil
}
