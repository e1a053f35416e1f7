package main

import "github.com/spf13/cobra"

// backupCommands back a lake up, and restore it.
func backupCommands(_ *app) []*cobra.Command { return nil }
