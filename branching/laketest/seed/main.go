//go:build conformance

// Command seed makes the lakes that conformance/bench cannot wait to make over HTTP,
// in a new data dir, and prints as JSON what the benchmark must know of them.
//
//	seed DATA-DIR tables|commits COUNT
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/icefork/icefork/branching"
	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/tableio"
	"github.com/icefork/icefork/iceberg/warehouse"
)

func main() {
	debug.SetGCPercent(300)
	if err := run(access.AsServer(context.Background()), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "seed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) (err error) {
	if len(args) != 3 || args[1] != "tables" && args[1] != "commits" {
		return errors.New("usage: seed DATA-DIR tables|commits COUNT")
	}
	count, err := strconv.Atoi(args[2])
	if err != nil {
		return err
	}
	// A lake that exists may be somebody's.
	if err := os.Mkdir(args[0], 0o777); err != nil {
		return err
	}
	files, err := warehouse.Open(ctx, filepath.Join(args[0], "warehouse"), nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, files.Close()) }()
	database, err := store.Open(ctx, filepath.Join(args[0], "icefork.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, database.Close()) }()
	// The clock stands where even a history of commits a millisecond apart stays in the past.
	start := time.Now().Add(-time.Duration(count) * time.Millisecond).UTC().Truncate(time.Second)
	lake, err := branching.Open(ctx, database, tableio.NewFiles(files), func() time.Time { return start })
	if err != nil {
		return err
	}
	var made any = struct{ Start time.Time }{start}
	if args[1] == "tables" {
		made, err = seedTables(ctx, lake, count)
	} else {
		err = seedHistory(ctx, lake.Store(), count)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(made)
}
