package datafile

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/icefork/icefork/iceberg"
	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/value"
)

// WriteValues writes new data files for t, from the values of its first columns. Those must be of primitive types,
// and hold no null. The other columns must be optional, and are null.
func WriteValues(
	ctx context.Context, files *tableio.Files, t *iceberg.Table, columns [][]value.Value,
) (written []*manifest.Entry, err error) {
	ctx, c, done := NewOpener(files, 0).NewPass(ctx)
	defer done()
	w := c.NewOutput(t, false)
	layout, err := w.DataLayout()
	if err != nil {
		return nil, err
	}
	arrays := make([]arrow.Array, len(layout.columns))
	for i, column := range layout.columns {
		builder := array.NewBuilder(memory.DefaultAllocator, column.Type)
		for row := range columns[0] {
			if i >= len(columns) && column.Nullable {
				builder.AppendNull()
			} else if err := appendPrimitive(builder, columns[i][row]); err != nil {
				return nil, err
			}
		}
		arrays[i] = builder.NewArray()
	}
	out, err := w.NewFanOut(layout)
	if err != nil {
		return nil, err
	}
	if err := out.write(ctx, layout.record(arrays)); err != nil {
		return nil, err
	}
	if err := out.Finish(ctx); err != nil {
		return nil, err
	}
	for _, a := range w.added {
		written = append(written, a.New)
	}
	return written, nil
}
