package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	defaultURI = "http://127.0.0.1:8181"
	mainBranch = "main"
)

// app is what the commands share: the global flags, the output, and the server.
type app struct {
	uri    string
	author string
	json   bool
	signIn signIn
	// out takes answers. notes takes everything else, so that out can be piped.
	out, notes *printer
	// client is set by connect.
	client *client.Client
}

func (a *app) connect() (err error) {
	if err := a.signIn.complete(); err != nil {
		return err
	}
	transport, err := a.signIn.transport()
	if err != nil {
		return usageErrorf("%w", err)
	}
	a.client, err = client.New(client.Config{
		URI:        cmp.Or(a.uri, variable("ICEFORK_URI"), defaultURI),
		Author:     cmp.Or(a.author, variable("ICEFORK_AUTHOR"), osUser()),
		Credential: a.signIn.credential,
		Token:      a.signIn.token,
		Transport:  transport,
	})
	if err != nil {
		return usageErrorf("%w", err)
	}
	return nil
}

func osUser() string {
	if current, err := user.Current(); err == nil {
		return current.Username
	}
	return os.Getenv("USER")
}

// withServer makes the body of a command that uses a.client.
func (a *app) withServer(body func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.connect(); err != nil {
			return err
		}
		return body(cmd.Context(), args)
	}
}

// answer prints value as JSON under --json, and otherwise calls forPeople.
func (a *app) answer(value any, forPeople func()) error {
	if a.json {
		return a.out.json(value)
	}
	forPeople()
	return nil
}

// answerOrFail is answer for a result that may itself be bad news, which makes the exit status 1.
func (a *app) answerOrFail(value any, failed bool, forPeople func()) error {
	if err := a.answer(value, forPeople); err != nil || !failed {
		return err
	}
	return errReported
}

// ref turns a ref as typed into the server's form. Empty means the active
// branch. A hash pasted from the log gets its "@", unless a branch or tag has that name.
func (a *app) ref(ctx context.Context, typed string) (string, error) {
	if typed == "" {
		return a.activeRef(ctx)
	}
	start := typed
	if end := strings.IndexAny(typed, "^*"); end >= 0 {
		start = typed[:end]
	}
	if len(start) < 7 || len(start) > 64 || strings.Trim(start, "0123456789abcdefABCDEF") != "" {
		return typed, nil
	}
	_, err := a.client.Commit(ctx, start)
	if errors.Is(err, fault.NoSuchRef) || errors.Is(err, fault.BadRequest) {
		return "@" + typed, nil
	}
	return typed, err
}

// table resolves the levels of a table's name. A bare name is in the server's default namespace.
func (a *app) table(ctx context.Context, parts []string) (spec.Identifier, error) {
	last := len(parts) - 1
	if last > 0 {
		return spec.Identifier{Namespace: parts[:last], Name: parts[last]}, nil
	}
	namespace, err := a.client.DefaultNamespace(ctx)
	return spec.Identifier{Namespace: namespace, Name: parts[last]}, err
}

// parseTable is table for a dotted name as typed.
func (a *app) parseTable(ctx context.Context, typed string) (spec.Identifier, error) {
	parts, err := parseName(typed)
	if err != nil {
		return spec.Identifier{}, err
	}
	return a.table(ctx, parts)
}
