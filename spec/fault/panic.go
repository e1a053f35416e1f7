package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrPanic marks a recovered panic. Its text is all that a client may see: the whole error has a stack trace.
var ErrPanic = errors.New("the server met a bug; its log has the details")

// Recover, when deferred, turns a panic into an error. A goroutine without it ends the whole process.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v\n%s", ErrPanic, cause, debug.Stack())
	}
}
