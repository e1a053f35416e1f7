//go:build conformance

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, pflag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails if a row could not be set up or got a wrong answer, but not for a missed target.
func run(ctx context.Context, args []string, out, progress io.Writer) (err error) {
	r := &rig{ctx: ctx}
	if r.options, err = parseOptions(args, progress); err != nil {
		return err
	}
	if r.home, err = os.MkdirTemp("", "icefork-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.clear(), os.RemoveAll(r.home)) }()
	r.report = report{Machine: machine(), Size: r.sizeName, Rounds: r.rounds, Encoding: r.encoding}
	for _, row := range r.rows {
		if !row.shared || r.shared == nil {
			err = errors.Join(err, r.clear())
		}
		began := time.Now()
		fmt.Fprintf(progress, "%s: %s\n", row.name, row.about)
		r.row = row.name
		if failure := row.measure(r); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", row.name, failure))
		}
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(progress, "%s took %.0f s\n", row.name, time.Since(began).Seconds())
	}
	for _, f := range r.report.Findings {
		if f.Verdict == failed {
			err = errors.Join(err, fmt.Errorf("%s: %s: there were errors", f.Row, f.Work))
		}
	}
	fmt.Fprint(out, r.report.markdown())
	return errors.Join(err, r.report.save(r.folder))
}

func machine() string {
	model := runtime.GOARCH
	about, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(about); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("%d cores of %s, %s, %s", runtime.NumCPU(), model, runtime.GOOS, runtime.Version())
}
