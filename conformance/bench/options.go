//go:build conformance

package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/pflag"
)

type options struct {
	rows               []row
	withFloor          bool
	size               size
	sizeName, encoding string
	rounds             int
	binary             string
	iceforkFlags       []string
	folder             string
}

func parseOptions(args []string, usage io.Writer) (o options, err error) {
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SetOutput(usage)
	flags.Usage = func() {
		fmt.Fprintf(usage, "Usage: bench [flags] [-- flags of icefork serve]\n\n%s\nRows:\n", flags.FlagUsages())
		for _, r := range rows() {
			fmt.Fprintf(usage, "  %-12s%s\n", r.name, r.about)
		}
	}
	rowNames := flags.StringSlice("rows", nil, "the rows to measure (default: all)")
	flags.BoolVar(&o.withFloor, "floor", true, "measure the floor too")
	flags.StringVar(&o.sizeName, "size", "full", "full, small or tiny; only full has the sizes that the targets name")
	flags.IntVar(&o.rounds, "rounds", 0, "how many rounds are measured (default: 5 at full size)")
	flags.StringVar(&o.encoding, "accept-encoding", "identity", "identity or gzip, for every request")
	flags.StringVar(&o.binary, "icefork", cmp.Or(os.Getenv("ICEFORK_BIN"), "bin/icefork"), "the binary to measure")
	flags.StringVar(&o.folder, "out", "bin/bench", "the folder for results.md, results.json and results.svg")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.iceforkFlags = flags.Args()

	var known bool
	switch o.size, known = sizeNamed(o.sizeName); {
	case flags.NArg() > 0 && flags.ArgsLenAtDash() != 0:
		return o, fmt.Errorf("%q is no flag: choose rows with --rows, and put Icefork's flags after --", flags.Arg(0))
	case !known:
		return o, fmt.Errorf("--size is full, small or tiny, not %q", o.sizeName)
	case o.encoding != "identity" && o.encoding != "gzip":
		return o, fmt.Errorf("--accept-encoding is identity or gzip, not %q", o.encoding)
	case o.rounds < 0:
		return o, fmt.Errorf("--rounds cannot be %d", o.rounds)
	}
	o.rounds = cmp.Or(o.rounds, o.size.rounds)

	o.rows = slices.DeleteFunc(rows(), func(r row) bool {
		return len(*rowNames) > 0 && !slices.Contains(*rowNames, r.name)
	})
	for _, name := range *rowNames {
		if !slices.ContainsFunc(o.rows, func(r row) bool { return r.name == name }) {
			return o, fmt.Errorf("there is no row %q: --help lists them", name)
		}
	}
	return o, nil
}
