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

func isHeader(cells []string) bool {
	return len(cells) > 1 && !slices.ContainsFunc(cells, isLocation) &&
		(onlyMatch(cells, locationTitle) >= 0 || strings.Contains(strings.ToLower(cells[len(cells)-1]), "location"))
}

// columnsOf returns where a header has the namespace, the name and the location, or nil if rows are to be read as they stand.
func columnsOf(header []string) ([]int, error) {
	namespace, name, location := onlyMatch(header, namespaceTitle), onlyMatch(header, nameTitle), onlyMatch(header, locationTitle)
	switch last := len(header) - 1; {
	case namespace >= 0 && name >= 0 && location >= 0:
		return []int{namespace, name, location}, nil
	case len(header) == 2 && location == 0:
		return []int{1, 0}, nil
	case last <= 2 && (location < 0 || location == last) && (name < 0 || name == last-1) && namespace <= last-2:
		return nil, nil
	}
	return nil, errors.New("the header does not say which columns to read: call them namespace, name and location, or have only name and location")
}

// onlyMatch is -1 unless exactly one title matches.
func onlyMatch(header []string, title *regexp.Regexp) int {
	matches := func(cell string) bool {
		return title.MatchString(notLetters.ReplaceAllString(strings.ToLower(cell), ""))
	}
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
