// Package command has what the commands share: the client and its credentials, the active branch, the resolution of
// refs and names, retries, and shell completion. It defines no command.
package command
