// Package cli has the commands that call a server, one file for each command or family of commands. They use package
// client, and know nothing of SQL or of Iceberg's files. A new command goes here, and is registered in
// newRootCommand, in cmd/icefork/main.go.
package cli
