package cli

import (
	"context"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/internal/command"
	"github.com/icefork/icefork/cmd/icefork/internal/term"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/shell"
)

// NewRoleCommand returns "icefork role".
func NewRoleCommand(a *command.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "role",
		Short: "Manage roles, which are named lists of grants",
		Long:  "Manage roles, which are named lists of grants. That takes the admin privilege.",
	}
	cmd.AddCommand(newRoleListCommand(a), newRoleShowCommand(a), newRoleSetCommand(a), newRoleDeleteCommand(a))
	return cmd
}

func newRoleListCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List roles with their grants",
		Args:  term.Args(0, 0),
		RunE: a.WithServer(func(ctx context.Context, _ []string) error {
			roles, err := term.Collect(a.Client.Roles(ctx))
			if err != nil {
				return err
			}
			return a.Answer(spec.RoleList{Roles: roles}, func() { printRoles(a, roles...) })
		}),
	}
}

func printRoles(a *command.App, roles ...spec.Role) {
	rows := [][]string{{"ROLE", "GRANTS"}}
	for _, role := range roles {
		if role.BuiltIn {
			role.Name += " (built in)"
		}
		rows = append(rows, []string{role.Name, formatGrants(role.Grants)})
	}
	a.Out.Table("", rows)
}

func answerRole(a *command.App, role spec.Role) error {
	return a.Answer(role, func() { printRoles(a, role) })
}

func newRoleShowCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:   "show NAME",
		Short: "Show a role",
		Args:  term.Args(1, 1),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			role, err := a.Client.Role(ctx, args[0])
			if err != nil {
				return err
			}
			return answerRole(a, role)
		}),
	}
}

func newRoleSetCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:   "set NAME GRANT...",
		Short: "Create a role, or replace all its grants",
		Long: `Create a role, or replace all its grants. A grant is PRIVILEGE[:NAMESPACE][@PATTERN]:

  read[:NAMESPACE]              read a namespace and those beneath it, on every ref
  write[:NAMESPACE][@BRANCHES]  change it on those branches, which takes read too
  merge[@BRANCHES]              merge into those branches, and open runs on them
  tag[@TAGS]                    create and delete those tags
  check[@CHECKS]                report those checks
  admin                         everything

A part that is left out means all. In a pattern, * is any text and {user} is the caller's name.`,
		Example: `  icefork role set analyst read:sales 'write:sales@{user}.*'
  icefork role set release read merge@main 'tag@v*'`,
		Args: term.Args(2, math.MaxInt),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			var request spec.SetRoleRequest
			for _, text := range args[1:] {
				grant, err := parseGrant(text)
				if err != nil {
					return err
				}
				request.Grants = append(request.Grants, grant)
			}
			role, err := a.Client.SetRole(ctx, args[0], request)
			if err != nil {
				return err
			}
			return answerRole(a, role)
		}),
	}
}

func newRoleDeleteCommand(a *command.App) *cobra.Command {
	return &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a role that no principal has",
		Args:  term.Args(1, 1),
		RunE: a.WithServer(func(ctx context.Context, args []string) error {
			role, err := a.Client.Role(ctx, args[0])
			if err != nil {
				return err
			}
			if err := a.Client.DeleteRole(ctx, role.Name); err != nil {
				return err
			}
			return a.Answer(role, func() { a.Out.Line("Deleted role %s.", role.Name) })
		}),
	}
}

// parseGrant reads PRIVILEGE[:NAMESPACE][@PATTERN]. No namespace has an @ in its name.
func parseGrant(text string) (spec.Grant, error) {
	limited, pattern, hasPattern := strings.Cut(text, "@")
	privilege, namespace, hasNamespace := strings.Cut(limited, ":")
	privilege, pattern = strings.TrimSpace(privilege), strings.TrimSpace(pattern)
	grant := spec.Grant{Privilege: spec.Privilege(privilege), Pattern: pattern}
	// An empty part is a script's unset variable, and would mean all.
	if privilege == "" || hasPattern && pattern == "" || hasNamespace && namespace == "" {
		return grant, term.UsageErrorf("the grant %q has an empty part: write PRIVILEGE[:NAMESPACE][@PATTERN]", text)
	}
	var err error
	if hasNamespace {
		grant.Namespace, err = term.ParseName(namespace)
	}
	return grant, err
}

func formatGrant(grant spec.Grant) string {
	text := string(grant.Privilege)
	if len(grant.Namespace) > 0 {
		text += ":" + spec.JoinName(grant.Namespace)
	}
	if grant.Pattern != "" {
		text += "@" + grant.Pattern
	}
	return text
}

// formatGrants spells grants so that they can be pasted after "icefork role set NAME".
func formatGrants(grants []spec.Grant) string {
	words := make([]string, len(grants))
	for i, grant := range grants {
		words[i] = shell.Quote(formatGrant(grant))
	}
	return term.WordsOrNone(words)
}
