package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/icefork/icefork/cmd/icefork/rulesfile"
	"github.com/icefork/icefork/server/engines"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func newRulesCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "rules", Short: "Show, apply and delete the rules that guard a branch"}
	cmd.AddCommand(newRulesShowCommand(a), newRulesApplyCommand(a), newRulesDeleteCommand(a))
	return cmd
}

// withRulesBranch makes cmd a command on the rules of --branch, by default the active one.
func (a *app) withRulesBranch(
	cmd *cobra.Command, body func(ctx context.Context, branch spec.Branch, args []string) error,
) *cobra.Command {
	var named string
	addRefFlag(cmd, &named, "branch", "BRANCH", a.completeBranches,
		"the branch that the rules guard (default: the active branch)")
	cmd.RunE = a.withServer(func(ctx context.Context, args []string) error {
		name, err := a.branchOrActive(ctx, named)
		if err != nil {
			return err
		}
		branch, err := a.client.Branch(ctx, name)
		if err != nil {
			return err
		}
		return body(ctx, branch, args)
	})
	return cmd
}

func newRulesShowCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print a branch's rules, as a file that apply takes", Args: arguments(0, 0)}
	return a.withRulesBranch(cmd, func(ctx context.Context, branch spec.Branch, _ []string) error {
		rules, err := a.client.Rules(ctx, branch.Name)
		if err != nil {
			return err
		}
		return a.answer(rules, func() {
			if !branch.Protected {
				a.out.line("# %s has no rules: it refuses nothing.", branch.Name)
			}
			a.out.text("", rulesfile.Format(rules))
		})
	})
}

func newRulesApplyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply FILE",
		Short: "Replace a branch's rules with those of a YAML or JSON file",
		Long: `Replace a branch's rules with those of a YAML or JSON file, or of standard input for "-".

  merge-only: true
  merge-only-except: [streams.*]
  required-checks: [totals]
  contracts:
    - table: sales.orders
      min-rows: 1
      columns:
        - {name: total, type: double, not-null: true, min: 0}

Any rules also refuse breaking schema changes and replaced tables, unless
allow-breaking-changes or allow-table-replacement is true.`,
		Example: "  icefork rules apply rules.yaml --branch main",
		Args:    arguments(1, 1),
	}
	return a.withRulesBranch(cmd, func(ctx context.Context, branch spec.Branch, args []string) error {
		source, content, err := readFileArgument(ctx, args[0], cmd.InOrStdin())
		if err != nil {
			return err
		}
		namespace, err := a.client.DefaultNamespace(ctx)
		if err != nil {
			return err
		}
		file, err := rulesfile.Parse(content, namespace)
		if err != nil {
			return fault.BadRequest.Errorf("%s: %w", source, err)
		}
		rules, err := a.client.SetRules(ctx, branch.Name, file.Rules)
		if errors.Is(err, fault.BadRequest) {
			return fmt.Errorf("%s: %w", source, file.Locate(err))
		} else if err != nil {
			return err
		}
		defer a.noteMissingNames(ctx, branch.Name, rules)
		return a.answer(rules, func() {
			a.out.line("Applied the rules of %s:", branch.Name)
			a.out.blank()
			a.out.text("  ", rulesfile.Format(rules))
		})
	})
}

// readFileArgument reads a file, or stdin for "-". It gives up at an interrupt, which a read would not notice.
func readFileArgument(ctx context.Context, path string, stdin io.Reader) (source string, content []byte, err error) {
	if path != "-" {
		path, err = pathArgument(path)
		if err != nil {
			return "", nil, err
		}
		content, err = os.ReadFile(path)
		return path, content, err
	}
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = io.ReadAll(stdin)
		done <- err
	}()
	select {
	case err := <-done:
		return "standard input", typed, err
	case <-ctx.Done():
		return "", nil, ctx.Err()
	}
}

// noteMissingNames points at rules that bear on nothing yet, as one with a misspelt name never will.
func (a *app) noteMissingNames(ctx context.Context, branch string, rules spec.Rules) {
	named := slices.Clone(rules.MergeOnlyExcept)
	for _, contract := range rules.Contracts {
		named = append(named, contract.Table)
	}
	// found has the names of each namespace that was listed, and "" if it exists.
	found := map[string]map[string]bool{}
	for _, id := range named {
		namespace := spec.JoinName(id.Namespace)
		if found[namespace] == nil {
			found[namespace] = map[string]bool{}
			for page, err := range a.client.Entries(ctx, branch, id.Namespace) {
				if err != nil && !errors.Is(err, fault.NoSuchNamespace) {
					return // the rules are in place, and this is only advice
				}
				found[namespace][""] = err == nil
				for _, entry := range page.Entries {
					if slices.Equal(entry.Identifier.Namespace, id.Namespace) {
						found[namespace][entry.Identifier.Name] = true
					}
				}
			}
		}
		kind := spec.KindTable
		if id.Name == "" {
			kind = spec.KindNamespace
		}
		if !found[namespace][id.Name] {
			a.notes.line("warning: %s has no %s %s; its rule applies once it does",
				branch, kind, engines.ShellQuote(dottedName(id)))
		}
	}
}

func newRulesDeleteCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete", Short: "Remove all of a branch's rules, and print what they were", Args: arguments(0, 0),
	}
	return a.withRulesBranch(cmd, func(ctx context.Context, branch spec.Branch, _ []string) error {
		rules, err := a.client.Rules(ctx, branch.Name)
		if err != nil {
			return err
		}
		if err := a.client.DeleteRules(ctx, branch.Name); err != nil {
			return err
		}
		return a.answer(rules, func() {
			if !branch.Protected {
				a.out.line("%s has no rules.", branch.Name)
				return
			}
			a.out.line("Deleted the rules of %s, which were:", branch.Name)
			a.out.blank()
			a.out.text("  ", rulesfile.Format(rules))
		})
	})
}
