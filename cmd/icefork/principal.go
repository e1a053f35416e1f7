package main

import (
	"context"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

// authCommands manage who may call the server.
func authCommands(a *app) []*cobra.Command {
	principal := &cobra.Command{
		Use:   "principal",
		Short: "Manage those who sign in with a secret",
		Long: `Manage those who sign in with a secret. That takes the admin privilege.

A principal's credential is NAME:SECRET. Commands read it from $ICEFORK_CREDENTIAL,
and engines take it as their OAuth2 client id and secret.`,
	}
	principal.AddCommand(
		newPrincipalListCommand(a), newPrincipalCreateCommand(a), newPrincipalShowCommand(a),
		newPrincipalRolesCommand(a, "grant", "Give roles to a principal", func(roles []string) spec.UpdatePrincipalRequest {
			return spec.UpdatePrincipalRequest{AddRoles: roles}
		}),
		newPrincipalRolesCommand(a, "revoke", "Take roles from a principal",
			func(roles []string) spec.UpdatePrincipalRequest {
				return spec.UpdatePrincipalRequest{RemoveRoles: roles}
			}),
		newPrincipalRotateCommand(a), newPrincipalDeleteCommand(a), newPrincipalBootstrapCommand(a))
	return []*cobra.Command{newWhoAmICommand(a), principal, newRoleCommand(a)}
}

func newWhoAmICommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "whoami",
		Short: "Show who the server takes you for, and what you may do",
		Long: `Show who the server takes you for, and what you may do.

Every command signs in with the bearer token in $ICEFORK_TOKEN, or else with
the NAME:SECRET in $ICEFORK_CREDENTIAL.`,
		Args: arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			identity, err := a.client.WhoAmI(ctx)
			if err != nil {
				return err
			}
			return a.answer(identity, func() {
				if identity.Name == "" {
					a.out.line("The server runs without authentication: everyone may do everything.")
					return
				}
				a.out.table("", [][]string{
					{"Name:", identity.Name}, {"Roles:", listed(identity.Roles)}, {"Grants:", formatGrants(identity.Grants)},
				})
			})
		}),
	}
}

func listed(words []string) string {
	if len(words) == 0 {
		return "(none)"
	}
	return strings.Join(words, " ")
}

func newPrincipalListCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List principals",
		Args:  arguments(0, 0),
		RunE: a.withServer(func(ctx context.Context, _ []string) error {
			principals, err := collect(a.client.Principals(ctx))
			if err != nil {
				return err
			}
			return a.answer(spec.PrincipalList{Principals: principals}, func() {
				rows := [][]string{{"PRINCIPAL", "ROLES", "CREATED"}}
				for _, p := range principals {
					rows = append(rows, []string{p.Name, listed(p.Roles), humanize.Time(p.CreatedAt)})
				}
				a.out.table("", rows)
			})
		}),
	}
}

func newPrincipalCreateCommand(a *app) *cobra.Command {
	var roles []string
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Add a principal, and print its credential once",
		Long: "Add a principal, and print its credential once. A name is up to 64 of a-z, 0-9, - and _, starting " +
			"with a letter.",
		Example: "  icefork principal create ada --role writer\n  icefork principal create nightly --role maintainer > " +
			"nightly.credential",
		Args: arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			return a.answerCredential(a.client.CreatePrincipal(ctx, spec.CreatePrincipalRequest{Name: args[0], Roles: roles}))
		}),
	}
	cmd.Flags().StringSliceVar(&roles, "role", nil,
		"a `ROLE` to give it: admin, maintainer, writer, reader or one of your own (repeatable)")
	return cmd
}

func newPrincipalRotateCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "rotate NAME",
		Short: "Print a new credential for a principal; the old one and its tokens stop working",
		Args:  arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			return a.answerCredential(a.client.RotateSecret(ctx, args[0]))
		}),
	}
}

// answerCredential prints nothing but the credential on standard output, for a script to keep.
func (a *app) answerCredential(p spec.Principal, err error) error {
	if err != nil {
		return err
	}
	return a.answer(p, func() {
		a.notes.line("The credential of %s, with the roles %s. It is not shown again:", p.Name, listed(p.Roles))
		a.out.line("%s:%s", p.Name, p.Secret)
	})
}

func newPrincipalShowCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME",
		Short: "Show a principal",
		Args:  arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			return a.answerPrincipal(a.client.Principal(ctx, args[0]))
		}),
	}
}

func newPrincipalRolesCommand(
	a *app, verb, short string, update func(roles []string) spec.UpdatePrincipalRequest,
) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NAME ROLE...",
		Short: short,
		Args:  arguments(2, math.MaxInt),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			return a.answerPrincipal(a.client.UpdatePrincipal(ctx, args[0], update(args[1:])))
		}),
	}
}

func (a *app) answerPrincipal(p spec.Principal, err error) error {
	if err != nil {
		return err
	}
	return a.answer(p, func() {
		a.out.table("", [][]string{
			{"Principal:", p.Name}, {"Roles:", listed(p.Roles)}, {"Created:", formatDate(p.CreatedAt)},
		})
	})
}

func newPrincipalDeleteCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a principal and end its tokens; its branches and commits stay",
		Args:  arguments(1, 1),
		RunE: a.withServer(func(ctx context.Context, args []string) error {
			p, err := a.client.Principal(ctx, args[0])
			if err == nil {
				err = a.client.DeletePrincipal(ctx, p.Name)
			}
			if err != nil {
				return err
			}
			return a.answer(p, func() { a.out.line("Deleted principal %s.", p.Name) })
		}),
	}
}
