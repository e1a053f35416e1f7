package main

import "github.com/spf13/cobra"

// importCommands bring tables in from elsewhere.
func importCommands(_ *app) []*cobra.Command { return nil }
