package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run runs one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{out: &printer{to: stdout}, notes: &printer{to: stderr}}
	root := newRootCommand(a)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()

	// Cobra's errors have no type, but all of them come before a command starts.
	started := false
	watchCommands(root, func() { started = true })
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		err = usageErrorf("%w", err)
		a.json = a.json || slices.Contains(args, "--json") // parsing stops at the first bad flag
	}
	if err == nil {
		err = a.out.err
	}
	if err != nil {
		a.report(cmd, err)
	}
	return exitStatus(err)
}

func newRootCommand(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "icefork",
		Short: "An Apache Iceberg REST catalog in which the lake is versioned like Git",
		Long: `Icefork is an Apache Iceberg REST catalog in which the lake is versioned like Git.

A ref is a branch (main), a tag (v1.0), a commit (4307792b, main@4307792b), or a
step back from one of those (main^2, 'main*2025-05-19T06:11:33Z').

Exit status: 0 done, 1 failed, 2 wrong usage, 3 conflict or broken rule.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.Var(nonBlank(&a.uri, "URL"), "uri", "the server (default: $ICEFORK_URI, else "+defaultURI+")")
	flags.StringVar(&a.author, "author", "",
		"the author of new commits, as 'Name <email>' (default: $ICEFORK_AUTHOR, else the OS user)")
	flags.BoolVar(&a.json, "json", false, "print answers and errors as JSON")

	addGroup := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	addGroup("Start", append(demoCommands(a), newServeCommand(), newConnectCommand(a))...)
	addGroup("Branch", newBranchCommand(a), newTagCommand(a), newCheckoutCommand(a))
	addGroup("Inspect", newLogCommand(a), newDiffCommand(a), newTablesCommand(a), newEventsCommand(a))
	addGroup("Merge", newMergeCommand(a), newFastForwardCommand(a), newCherryPickCommand(a), newSQLCommand(a))
	addGroup("Guard", newRunCommand(a), newRunsCommand(a), newChecksCommand(a), newRulesCommand(a))
	addGroup("Undo", newResetCommand(a), newRestoreTableCommand(a), newRevertCommand(a))
	addGroup("Reclaim", newStorageCommand(a), newExpireCommand(a), newGCCommand(a), newVerifyCommand(a))
	addGroup("Operate", slices.Concat(authCommands(a), backupCommands(a), importCommands(a))...)
	root.AddCommand(newVersionCommand(a))
	return root
}

// watchCommands calls onStart when a command starts. It also makes an unknown
// subcommand an error, where cobra would print the help and succeed.
func watchCommands(cmd *cobra.Command, onStart func()) {
	if cmd.HasSubCommands() && !cmd.Runnable() {
		cmd.Args = cobra.ArbitraryArgs
		cmd.RunE = refuseSubcommand
		cmd.SuggestionsMinimumDistance = 2
	}
	if cmd.Name() == "help" {
		cmd.Args = refuseUnknownTopic
	}
	if runE := cmd.RunE; runE != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			onStart()
			return runE(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		watchCommands(child, onStart)
	}
}

func refuseSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
			return usageErrorf("unknown command %q: did you mean %s?", args[0], strings.Join(similar, " or "))
		}
		return usageErrorf("unknown command %q", args[0])
	}
	if !cmd.HasParent() {
		return cmd.Help()
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	return usageErrorf("%s needs one of: %s", cmd.Name(), strings.Join(names, ", "))
}

func refuseUnknownTopic(help *cobra.Command, args []string) error {
	topic, rest, err := help.Root().Find(args)
	if err == nil && topic.HasSubCommands() && len(rest) > 0 {
		return refuseSubcommand(topic, rest)
	}
	return err
}
