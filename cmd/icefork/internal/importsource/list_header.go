package importsource

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// These match the titles that people and catalogs' own databases give the columns, once all but letters are gone.
var (
	namespaceTitle = regexp.MustCompile(`^(table)?(namespace|database|db|schema)(name)?$`)
	nameTitle      = regexp.MustCompile(`^(name|identifier|(table|tbl|view)(name)?)$`)
	locationTitle  = regexp.MustCompile(`^(metadata)?location$`)
	notLetters     = regexp.MustCompile(`\PL`)
)

// cutHeader returns the header, if there is one above the first location, and the rows below it.
// The rows above a header are titles.
func cutHeader(rows []row) (header row, below []row) {
	for i, r := range rows {
		if r.hasLocation() {
			break
		}
		if isHeader(r) {
			return r, rows[i+1:]
		}
	}
	if len(rows) > 0 && len(rows[0].cells) > 1 && !rows[0].hasLocation() {
		if last := rows[0].cells[len(rows[0].cells)-1]; strings.Contains(strings.ToLower(last), "location") {
			return rows[0], rows[1:]
		}
	}
	return row{}, rows
}

func isHeader(r row) bool {
	return len(r.cells) > 1 && !r.hasLocation() && onlyMatch(r.cells, locationTitle) >= 0
}

// columnsOf returns where a header has the namespace, the name and the location,
// or nil if rows are to be read as they stand.
func columnsOf(header []string) ([]int, error) {
	namespace, name := onlyMatch(header, namespaceTitle), onlyMatch(header, nameTitle)
	location := onlyMatch(header, locationTitle)
	// A column without a title is a margin, or the numbers of the rows.
	var titled []int
	for i, title := range header {
		if title != "" {
			titled = append(titled, i)
		}
	}
	locationIsLast := location < 0 || location == len(header)-1
	switch {
	case namespace >= 0 && name >= 0 && location >= 0:
		return []int{namespace, name, location}, nil
	case len(titled) == 0, len(header) == 2 && namespace < 0 && locationIsLast:
		return nil, nil
	case len(titled) == 2 && namespace < 0 && locationIsLast:
		return titled, nil
	case len(titled) == 2 && namespace < 0:
		return []int{titled[1], titled[0]}, nil
	case len(titled) == 3 && locationIsLast && isNamespaceAndName(header[titled[0]], header[titled[1]]):
		return titled, nil
	}
	return nil, errors.New("the header does not say which columns to read: " +
		"call them namespace, name and location, or have only name and location")
}

// isNamespaceAndName also takes Hive's titles, in which a database's is NAME. The first may not be an id or an owner.
func isNamespaceAndName(first, second string) bool {
	return isTitle(first, namespaceTitle) || isTitle(first, nameTitle) && isTitle(second, nameTitle)
}

func isTitle(cell string, title *regexp.Regexp) bool {
	return title.MatchString(notLetters.ReplaceAllString(strings.ToLower(cell), ""))
}

// onlyMatch is -1 unless exactly one title matches.
func onlyMatch(header []string, title *regexp.Regexp) int {
	matches := func(cell string) bool { return isTitle(cell, title) }
	first := slices.IndexFunc(header, matches)
	if slices.ContainsFunc(header[first+1:], matches) {
		return -1
	}
	return first
}

// pick returns those columns of a row, or all if none are chosen.
func pick(cells []string, columns []int) []string {
	if columns == nil {
		return cells
	}
	picked := make([]string, len(columns))
	for i, column := range columns {
		if column < len(cells) {
			picked[i] = cells[column]
		}
	}
	return picked
}
