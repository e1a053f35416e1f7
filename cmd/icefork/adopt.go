package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/icefork/icefork/spec"
)

func newAdoptCommand(a *app) *cobra.Command {
	var (
		request    spec.AdoptRequest
		namespaces [][]string
	)
	cmd := &cobra.Command{
		Use:   "adopt [TABLE...]",
		Short: "Hand the folders of imported tables to GC; only a listing unless --confirm",
		Long: `List what GC would delete in the folders of imported tables: all of them, or those named.
Repeated with the listing's --confirm, it hands those folders to GC for good. It deletes nothing itself.

Adopt only once no other catalog uses the tables. A folder is refused if it overlaps another table's
or a root of the storage, has the metadata of a table unknown here, or was written to by another catalog since the import.`,
		Example: "  icefork adopt\n  icefork adopt --namespace sales\n  icefork adopt --namespace sales --confirm " +
			"5f0c2a9e41b7d386",
		RunE: a.withServer(func(ctx context.Context, args []string) (err error) {
			if request.Branch, err = a.branchOrActive(ctx, request.Branch); err != nil {
				return err
			}
			for _, namespace := range namespaces {
				request.Only = append(request.Only, spec.Identifier{Namespace: namespace})
			}
			for _, name := range args {
				table, err := a.parseTable(ctx, name)
				if err != nil {
					return err
				}
				request.Only = append(request.Only, table)
			}
			adoption, err := a.client.Adopt(ctx, request)
			if err != nil {
				return err
			}
			return a.answer(adoption, func() { a.printAdoption(adoption) })
		}),
	}
	addNamesFlag(cmd, &namespaces, "namespace", "the tables in and beneath this namespace (repeatable)")
	addRefFlag(cmd, &request.Branch, "branch", "BRANCH", a.completeBranches,
		"the branch that has the tables (default: the active branch)")
	addRetentionFlags(cmd, &request.Retention)
	cmd.Flags().Var(nonBlank(&request.Confirm, "TOKEN"), "confirm",
		"adopt the folders, if they are still as in the listing that gave this token")
	return cmd
}

func (a *app) printAdoption(adoption spec.Adoption) {
	if len(adoption.Folders) == 0 {
		a.out.line("No imported table has a folder left to adopt.")
		return
	}
	var folders, files, bytes int64
	for _, folder := range adoption.Folders {
		if folder.Refusal == "" {
			folders, files, bytes = folders+1, files+folder.Files, bytes+folder.Bytes
		}
		if folder.Refusal != "" || !adoption.Adopted {
			a.printAdoptionFolder(folder)
		}
	}
	garbage := fmt.Sprintf("%s in %s", formatBytes(bytes), count(files, "file"))
	if refused := int64(len(adoption.Folders)) - folders; refused > 0 {
		a.out.line("GC stays out of %s.", count(refused, "refused folder"))
	}
	switch {
	case adoption.Adopted:
		a.out.line("Adopted %s. GC can now delete %s there.", count(folders, "folder"), garbage)
	case folders > 0:
		a.out.line("Would adopt %s, where GC would delete %s.", count(folders, "folder"), garbage)
		a.out.line("Nothing was adopted. To do it, repeat with --confirm %s", adoption.Token)
	}
}

func (a *app) printAdoptionFolder(folder spec.AdoptionFolder) {
	a.out.line("%s  %s", dottedName(folder.Table), folder.Location)
	if folder.Refusal != "" {
		a.out.line("  refused: %s", folder.Refusal)
	}
	for _, file := range folder.Garbage {
		when := ""
		if file.Young {
			when = ", once it is older"
		}
		a.out.line("  would delete %s (%s%s)", file.Location, formatBytes(file.Bytes), when)
	}
	if more := folder.Files - int64(len(folder.Garbage)); more > 0 {
		a.out.line("  and %s more: name fewer tables to see them", humanize.Comma(more))
	}
}
