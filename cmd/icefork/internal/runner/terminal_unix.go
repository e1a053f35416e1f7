//go:build unix

package runner

import (
	"os"

	"golang.org/x/sys/unix"
)

// terminalSends reports whether s may have come from the keyboard, in which case the child got s too. Forwarding s
// would interrupt the child's cleanup.
func terminalSends(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == unix.Getpgrp()
}
