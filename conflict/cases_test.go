package conflict_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/icefork/icefork/conflict"
)

// TestCases runs the files in testdata, each of which explains its own notation.
// After adding a case, fill in its result with go test ./conflict -rewrite, and check that result by hand.
func TestCases(t *testing.T) {
	commands := map[string]func(*testing.T, *datadriven.TestData) ([]string, error){
		"merge-entries": mergeEntries, "merge-metadata": mergeMetadata, "plan-files": planFiles,
		"merge-key": mergeKey, "merge-counts": mergeCounts,
	}
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			command := commands[d.Cmd]
			if command == nil {
				d.Fatalf(t, "unknown command %s", d.Cmd)
			}
			lines, err := command(t, d)
			if cause, isConflict := errors.AsType[*conflict.Cause](err); isConflict {
				return describeCause(*cause)
			}
			if err != nil {
				return "error: " + err.Error()
			}
			return strings.Join(lines, "\n")
		})
	})
}

func describeCause(cause conflict.Cause) string {
	text := "conflict " + cause.Reason
	if cause.Partitions != nil {
		text += fmt.Sprint(" in ", cause.Partitions)
	}
	return strings.TrimSuffix(text+": "+cause.Detail, ": ")
}

// inputOf returns the words of each input line that begins with one side's name, after that name.
func inputOf(d *datadriven.TestData, side string) (lines [][]string) {
	for line := range strings.Lines(d.Input) {
		if words := strings.Fields(line); len(words) > 0 && words[0] == side {
			lines = append(lines, words[1:])
		}
	}
	return lines
}

// argument returns the values of one of a command's arguments.
func argument(d *datadriven.TestData, key string) []string {
	arg, _ := d.Arg(key)
	return arg.Vals
}
