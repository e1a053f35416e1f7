package icebergtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	icebergo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"
)

// content is what a file holds. It is immutable.
type content struct {
	columns []column
	// records and fileBytes are the true figures, whatever a manifest says.
	records, fileBytes int64
	// A delete file has positions or ids.
	positions []position
	ids       []int64
}

type position struct {
	path  string
	index int
}

func comparePositions(a, b position) int {
	return cmp.Or(cmp.Compare(a.path, b.path), cmp.Compare(a.index, b.index))
}

// contentOf opens a file only if the engine has neither written nor read it before.
func (e *Engine) contentOf(f *file) (*content, error) {
	if known, found := e.contents.Load(f.id()); found {
		return known.(*content), nil
	}
	data, err := e.ReadFile(f.FilePath())
	if err != nil {
		return nil, err
	}
	decode := decodeFile
	if f.isVector() {
		decode = decodeVector
	}
	c, err := decode(f, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.FilePath(), err)
	}
	c.fileBytes = int64(len(data))
	e.contents.Store(f.id(), c)
	return c, nil
}

func decodeFile(f *file, data []byte) (c *content, err error) {
	c = &content{}
	if c.columns, c.records, err = decodeParquet(data); err != nil {
		return nil, err
	}
	switch f.ContentType() {
	case icebergo.EntryContentPosDeletes:
		paths, hasPaths := valuesOf[string](c, filePathField)
		indexes, hasIndexes := valuesOf[int64](c, positionField)
		if !hasPaths || !hasIndexes {
			return nil, errors.New("a position delete lacks its file or its position")
		}
		for i, path := range paths {
			c.positions = append(c.positions, position{path, int(indexes[i])})
		}
		if !slices.IsSortedFunc(c.positions, comparePositions) {
			return nil, errors.New("its position deletes are not sorted")
		}
	case icebergo.EntryContentEqDeletes:
		var hasIDs bool
		if c.ids, hasIDs = valuesOf[int64](c, idField); !hasIDs || !slices.Equal(f.EqualityFieldIDs(), []int{idField}) {
			return nil, errors.New("this engine deletes by equality of id alone")
		}
	}
	return c, nil
}

// valuesOf returns a column's values, and reports whether each record has one.
func valuesOf[T any](c *content, id int) (values []T, complete bool) {
	if i := slices.IndexFunc(c.columns, func(c column) bool { return c.ID == id }); i >= 0 {
		for _, v := range c.columns[i].values {
			if v, present := v.(T); present {
				values = append(values, v)
			}
		}
	}
	return values, int64(len(values)) == c.records
}

func decodeVector(f *file, data []byte) (*content, error) {
	start, end := *f.ContentOffset(), *f.ContentOffset()+f.bytes()
	if end > int64(len(data)) {
		return nil, fmt.Errorf("has %d bytes, but a deletion vector ends at %d", len(data), end)
	}
	bitmap, err := dv.DeserializeDV(data[start:end], f.Count())
	if err != nil {
		return nil, err
	}
	c := &content{records: bitmap.Cardinality()}
	for index := range bitmap.Positions() {
		c.positions = append(c.positions, position{*f.ReferencedDataFile(), int(index)})
	}
	return c, nil
}
