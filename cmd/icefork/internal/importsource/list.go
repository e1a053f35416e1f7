package importsource

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/icefork/icefork/spec"
)

const maxListBytes = 64 << 20

var (
	// separatorLine is how a file tells Excel its separator.
	separatorLine = regexp.MustCompile(`(?i)^"?sep=([^"\n#])"?.*`)
	// fullLocation tells a location from a name, and from a date in a title.
	fullLocation = regexp.MustCompile(`^([A-Za-z][\w+.-]*:)?[/\\]`)
)

// row is one record of a list, or the reason why it is none.
type row struct {
	line  int
	cells []string
	err   error
}

func (r row) hasLocation() bool { return slices.ContainsFunc(r.cells, isLocation) }

func isLocation(cell string) bool { return fullLocation.MatchString(cell) }

// ParseList reads CSV whose rows are NAME,LOCATION or NAMESPACE,NAME,LOCATION. Tabs or semicolons may
// stand for the commas. There may be # comments, and a header that picks the columns, with titles above it.
// A bare name gets no namespace. The error names every bad line.
func ParseList(file io.Reader) ([]Entry, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, maxListBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(data) > maxListBytes:
		return nil, fmt.Errorf("a list is at most %d MiB: split it", maxListBytes>>20)
	case slices.Contains(data, 0):
		return nil, errors.New("it is not UTF-8 text: save it as CSV in UTF-8")
	}
	header, rows := cutHeader(readRows(string(data)))
	columns, err := columnsOf(header.cells)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", header.line, err)
	}
	var entries []Entry
	var bad []error
	for _, r := range rows {
		if r.err != nil {
			bad = append(bad, r.err)
			continue
		}
		if slices.Equal(r.cells, header.cells) {
			continue // lists that were joined repeat their header
		}
		entry, err := parseRow(pick(r.cells, columns))
		if err != nil {
			bad = append(bad, fmt.Errorf("line %d: %w", r.line, err))
			continue
		}
		entries = append(entries, entry)
	}
	return entries, errors.Join(bad...)
}

// readRows takes the separator that the text names, or else the separator that sets the most locations apart.
func readRows(text string) []row {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	separators := ",;\t"
	if named := separatorLine.FindStringSubmatch(text); named != nil {
		separators, text = named[1], text[len(named[0]):]
	}
	var best []row
	bestScore := -1
	for _, separator := range separators {
		rows, score := splitRows(text, separator), 0
		for _, r := range rows {
			if len(r.cells) > 1 && (r.hasLocation() || isHeader(r)) {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = rows, score
		}
	}
	return best
}

// splitRows leaves out comments and empty rows.
func splitRows(text string, separator rune) []row {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.Comment, reader.FieldsPerRecord = separator, '#', -1
	reader.TrimLeadingSpace = separator != '\t'
	var rows []row
	for {
		cells, err := reader.Read()
		if _, isBadRow := errors.AsType[*csv.ParseError](err); isBadRow {
			const advice = "a part of a name is quoted with backticks here, as in sales.`odd.name`"
			rows = append(rows, row{err: fmt.Errorf("%w; %s", err, advice)})
			continue
		}
		if errors.Is(err, io.EOF) {
			return rows
		}
		if err != nil {
			return append(rows, row{err: err})
		}
		line, _ := reader.FieldPos(0)
		cells = trimmed(cells)
		if len(cells) > 0 {
			rows = append(rows, row{line: line, cells: cells})
		}
	}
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

func parseRow(cells []string) (Entry, error) {
	location := cells[len(cells)-1]
	switch {
	case strings.ContainsRune(strings.Join(cells, ""), utf8.RuneError):
		return Entry{}, errors.New("it is not UTF-8 text: save the list as CSV in UTF-8")
	case len(cells) < 2 || len(cells) > 3:
		return Entry{}, fmt.Errorf(
			"a row is NAME,LOCATION or NAMESPACE,NAME,LOCATION, not %.200q; put # before a title or a note", cells)
	case !isLocation(location):
		return Entry{}, fmt.Errorf("a row ends in the full location of a metadata file, not in %.200q", location)
	case len(cells) == 2:
		return NamedFile(cells[0], location)
	case cells[1] == "":
		return Entry{}, errors.New("the name is blank")
	}
	namespace, err := spec.SplitName(cells[0])
	id := spec.Identifier{Namespace: namespace, Name: nameOf(cells[1])}
	return Entry{Identifier: id, Location: location}, err
}

// nameOf reads a cell that is one level of a name. It needs no quotes, but may have them.
func nameOf(cell string) string {
	parts, err := spec.SplitName(cell)
	if err != nil || len(parts) > 1 {
		return cell
	}
	return parts[0]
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
