package main

import (
	"os"
	"runtime"
)

// tuneRuntime suits Go's runtime to a server, where its variables leave the choice open. Call done when it has ended.
func tuneRuntime() (done func()) {
	// A goroutine keeps its processor for a while as it syncs a file. With too few, the commit queue waits behind those.
	const fewestProcessors = 4
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < fewestProcessors {
		runtime.GOMAXPROCS(fewestProcessors)
	}
	// A small heap would be collected every few commits. These bytes count towards it, and are never touched, so never resident.
	var ballast []byte
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 32<<20)
	}
	return func() { runtime.KeepAlive(ballast) }
}
