package main

import "github.com/spf13/cobra"

// demoCommands show a sample lake.
func demoCommands(_ *app) []*cobra.Command { return nil }
