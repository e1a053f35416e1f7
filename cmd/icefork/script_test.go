package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/icefork/icefork/iceberg/icebergtest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"icefork": main, "append-seven": appendSeven})
}

// TestScripts runs each scenario in testdata against a server of its own.
// Besides testscript's commands, a scenario has:
//
//	exits STATUS PROGRAM ARG...   run a program that must end with that status
//	capture NAME REGEXP           set a variable to the first group of a match in the last output
//	serve NAME FLAG...            start another server, and set a variable to its address
//	engine REF VERB ARG...        write through Iceberg REST: see engineCommand
//	append-seven TABLE            a program that appends the row 7 on $ICEFORK_REF, for use in a run
func TestScripts(t *testing.T) {
	params := scriptParams()
	params.Dir = "testdata"
	testscript.Run(t, params)
}

func scriptParams() testscript.Params {
	return testscript.Params{
		Setup: func(env *testscript.Env) error {
			uri, err := startServer(filepath.Join(env.WorkDir, "lake"), env.Defer)
			env.Setenv("ICEFORK_URI", uri)
			env.Setenv("ICEFORK_AUTHOR", "Ada <ada@example.com>")
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("TZ", "UTC")
			env.Setenv("CLEAR_SCREEN", "\x1b[2J")
			env.Values[fileWriterKey{}] = icebergtest.NewEngine()
			env.Values[lastIDKey{}] = new(int64)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exitsCommand, "capture": captureCommand, "serve": serveCommand, "engine": engineCommand,
		},
	}
}

// startServer runs "icefork serve" on a free port, and reads the address that it prints.
func startServer(dataDir string, atEnd func(func()), flags ...string) (string, error) {
	ctx, stop := context.WithCancel(context.Background())
	output, printed := io.Pipe()
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		defer printed.Close()
		args := append([]string{"serve", "--listen", "127.0.0.1:0", "--data-dir", dataDir}, flags...)
		run(ctx, args, strings.NewReader(""), printed, printed)
	}()
	atEnd(func() {
		stop()
		<-stopped
	})

	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`)
	var seen []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		seen = append(seen, lines.Text())
		if uri := address.FindString(lines.Text()); uri != "" {
			go io.Copy(io.Discard, output) //nolint:errcheck // it only keeps the server's log from blocking
			return uri, nil
		}
	}
	return "", fmt.Errorf("the server did not start: %s", strings.Join(seen, "\n"))
}

func serveCommand(ts *testscript.TestScript, _ bool, args []string) {
	dataDir, err := os.MkdirTemp(ts.Getenv("WORK"), "lake")
	ts.Check(err)
	uri, err := startServer(dataDir, ts.Defer, args[1:]...)
	ts.Check(err)
	ts.Setenv(args[0], uri)
}

func exitsCommand(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

func captureCommand(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s in the last output", args[1])
	}
	ts.Setenv(args[0], match[1])
}
