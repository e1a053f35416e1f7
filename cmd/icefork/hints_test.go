package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
)

// suggestion matches a command that is meant to be pasted. It is in backticks, or ends a line after a colon or a gap.
var suggestion = regexp.MustCompile("(?m)`(icefork [^`]+)`|(?:: |  )(icefork [a-z-].*)$")

// TestEverySuggestedCommandWorksWhenPasted runs the scenarios in testdata/hints, which have one more command:
//
//	paste   give sh a command that the last output suggests; it must succeed
//
// A suggestion may change the lake, so a scenario is played again for each further suggestion in an output.
// At the end, each kind of command that the source code suggests must have been pasted.
func TestEverySuggestedCommandWorksWhenPasted(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/hints/*.txtar")
	require.NoError(t, err)
	var (
		mutex  sync.Mutex
		pasted []string
	)
	for round := 0; len(files) > 0 && !t.Failed(); round++ {
		params := scriptParams()
		params.Files, files = files, nil
		params.Cmds["paste"] = func(ts *testscript.TestScript, _ bool, _ []string) {
			lines := suggestionsIn(ts.ReadFile("stdout") + ts.ReadFile("stderr"))
			if len(lines) == 0 {
				ts.Fatalf("the last output suggests no command")
			}
			line := lines[min(round, len(lines)-1)]
			ts.Logf("pasting %s", line)
			ts.Check(ts.Exec("sh", "-c", line))

			mutex.Lock()
			defer mutex.Unlock()
			pasted = append(pasted, subcommandsIn(line)...)
			if file := "testdata/hints/" + ts.Name() + ".txtar"; round+1 < len(lines) && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
		t.Run(fmt.Sprint("suggestion ", round+1), func(t *testing.T) { testscript.Run(t, params) })
	}
	if t.Failed() {
		return
	}
	t.Run("fixed text", func(t *testing.T) {
		params := scriptParams()
		params.Files = []string{scriptOfFixedSuggestions(t, pasted)}
		testscript.Run(t, params)
	})
}

func suggestionsIn(output string) (lines []string) {
	for _, match := range suggestion.FindAllStringSubmatch(output, -1) {
		lines = append(lines, match[1]+match[2])
	}
	return lines
}

// subcommandsIn returns the commands in a line, as in "icefork branch restore".
func subcommandsIn(line string) (paths []string) {
	root := newRootCommand(&command.App{})
	for part := range strings.SplitSeq(line, " && ") {
		if cmd, _, err := root.Find(strings.Fields(part)[1:]); err == nil && cmd != root {
			paths = append(paths, cmd.CommandPath())
		}
	}
	return paths
}

var (
	suggestionInSource = regexp.MustCompile("(?:`|<code>|: )icefork ([a-z][^`<\"\\\\]*)(\" *\\+)?|" +
		`\b[aow]\.Command\("([a-z][^"]*)"(\))?`)
	// notPasted are the commands that start a server, or that are suggested only while the server cannot be reached.
	notPasted = []string{"serve", "demo", "gc --job %s", "runs show %s"}
	// commentOrDocstring is not printed.
	commentOrDocstring = regexp.MustCompile(`(?m)^\s*(//|#).*$|(?s:""".*?""")`)
)

// scriptOfFixedSuggestions searches the server, the CLI, the UI and the Python package for the commands that they
// suggest. It returns a script of those that are fixed text. The others must be of a kind that has been pasted.
func scriptOfFixedSuggestions(t *testing.T, pasted []string) string {
	var fixed []string
	require.NoError(t, filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != "../.." && (entry.Name() == "conformance" || entry.Name()[0] == '.') {
			return fs.SkipDir
		}
		isSource := slices.Contains([]string{".go", ".html", ".js", ".py"}, filepath.Ext(path))
		if err != nil || !isSource || entry.IsDir() || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		code := commentOrDocstring.ReplaceAllString(string(source), "")
		for _, match := range suggestionInSource.FindAllStringSubmatch(code, -1) {
			line := "icefork " + match[1] + match[3]
			isFixed := match[4] != "" || match[1] != "" && match[2] == "" && !strings.ContainsAny(line, "%{")
			switch {
			case slices.Contains(notPasted, match[1]):
			case isFixed:
				fixed = append(fixed, "exec sh -c '"+strings.ReplaceAll(line, "'", "''")+"'\n")
			default:
				require.Subset(t, pasted, subcommandsIn(line), "%s suggests %q: add a scenario to testdata/hints", path, line)
			}
		}
		return err
	}))
	require.NotEmpty(t, fixed)
	slices.Sort(fixed)
	// The UI's example of a run starts "python etl.py".
	script := "serve ICEFORK_URI --bootstrap-credential root:a-secret-for-this-test-and-no-other\n" +
		"env ICEFORK_CREDENTIAL=root:a-secret-for-this-test-and-no-other\nenv PATH=$WORK${:}$PATH\nchmod 755 python\n" +
		strings.Join(slices.Compact(fixed), "") + "-- python --\n#!/bin/sh\n"
	path := filepath.Join(t.TempDir(), "fixed.txtar")
	require.NoError(t, os.WriteFile(path, []byte(script), 0o600))
	return path
}
