package merge_test

import (
	"runtime/debug"
	"testing"
)

func TestMain(m *testing.M) {
	// Every manifest allocates a parsed Avro schema and a compressor, which keeps the collector of a small heap busy.
	debug.SetGCPercent(600)
	m.Run()
}
