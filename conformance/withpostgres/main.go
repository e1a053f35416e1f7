//go:build unix

// Withpostgres runs a command with ICEFORK_TEST_POSTGRES set to a PostgreSQL cluster that lasts as long as the command.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/icefork/icefork/conformance/parts"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "withpostgres:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) == 0 {
		return errors.New("usage: withpostgres COMMAND [ARGUMENT...]")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// What the tests check does not depend on the disk.
	postgres, err := parts.StartPostgres("fsync=off", "max_connections=300")
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Env = append(os.Environ(), "ICEFORK_TEST_POSTGRES="+postgres.URL("postgres"))
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	err = command.Run()
	return errors.Join(err, postgres.Close())
}
