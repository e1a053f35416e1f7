package runner

import "os"

// terminalSends says whether the child got s too. On Windows, every signal is an event of the console that both share.
func terminalSends(os.Signal) bool { return true }
