package main

import "github.com/spf13/cobra"

// authCommands manage who may call the server.
func authCommands(_ *app) []*cobra.Command { return nil }
