package importsource

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/icefork/icefork/spec"
)

const maxListBytes = 64 << 20

// ParseList reads CSV whose rows are NAME,LOCATION or NAMESPACE,NAME,LOCATION. Tabs or semicolons may
// stand for the commas, and there may be # comments, and a header that picks the columns.
// A bare name gets no namespace. The error names every bad line.
func ParseList(file io.Reader) (entries []Entry, err error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxListBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxListBytes:
		return nil, fmt.Errorf("a list is at most %d MiB: split it", maxListBytes>>20)
	case !utf8.Valid(data) || strings.Contains(string(data), "\x00"):
		return nil, errors.New("it is not UTF-8 text: save it as that")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	rows := csv.NewReader(strings.NewReader(text))
	rows.Comma, rows.Comment, rows.FieldsPerRecord = separatorOf(text), '#', -1
	rows.TrimLeadingSpace = rows.Comma != '\t'

	var bad []error
	var columns []int
	for first := true; ; {
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return entries, errors.Join(bad...)
		}
		if err != nil {
			bad = append(bad, fmt.Errorf("%w; a part of a name is quoted with backticks here, as in sales.`odd.name`", err))
			continue
		}
		if cells = trimmed(cells); len(cells) == 0 {
			continue
		}
		line, _ := rows.FieldPos(0)
		if first && isHeader(cells) {
			if columns, err = columnsOf(cells); err != nil {
				return nil, fmt.Errorf("line %d: %w", line, err)
			}
		} else if entry, err := parseRow(pick(cells, columns)); err == nil {
			entries = append(entries, entry)
		} else {
			bad = append(bad, fmt.Errorf("line %d: %w", line, err))
		}
		first = false
	}
}

// separatorOf goes by the first line that has one.
func separatorOf(text string) rune {
	for line := range strings.Lines(text) {
		if i := strings.IndexAny(strings.TrimSpace(line), "\t,;"); i >= 0 && line[0] != '#' {
			return rune(strings.TrimSpace(line)[i])
		}
	}
	return ','
}

// trimmed drops the spaces around cells, and the empty cells that a spreadsheet leaves at a row's end.
func trimmed(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func isLocation(cell string) bool { return strings.ContainsAny(cell, `/\`) }

func parseRow(cells []string) (Entry, error) {
	location := cells[len(cells)-1]
	switch {
	case len(cells) < 2 || len(cells) > 3:
		return Entry{}, fmt.Errorf("a row is NAME,LOCATION or NAMESPACE,NAME,LOCATION, not %.200q", cells)
	case !isLocation(location):
		return Entry{}, fmt.Errorf("a row ends in the full location of a metadata file, not in %.200q", location)
	case len(cells) == 2:
		return NamedFile(cells[0], location)
	case cells[1] == "":
		return Entry{}, errors.New("the name is blank")
	}
	namespace, err := spec.SplitName(cells[0])
	return Entry{Identifier: spec.Identifier{Namespace: namespace, Name: cells[1]}, Location: location}, err
}

// NamedFile returns the entry for a metadata file under a dotted name.
func NamedFile(name, location string) (Entry, error) {
	parts, err := spec.SplitName(name)
	if err != nil {
		return Entry{}, err
	}
	last := len(parts) - 1
	return Entry{Identifier: spec.Identifier{Namespace: parts[:last], Name: parts[last]}, Location: location}, nil
}
