package laketest

import (
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"time"
)

// PeakMemory returns the most memory, in MB, that the process held from the system while work ran.
func PeakMemory(work func()) float64 {
	debug.FreeOSMemory()
	var peak uint64
	var watcher sync.WaitGroup
	done := make(chan struct{})
	watcher.Go(func() {
		samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
		for {
			metrics.Read(samples)
			peak = max(peak, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-done:
				return
			case <-time.After(5 * time.Millisecond):
			}
		}
	})
	work()
	close(done)
	watcher.Wait()
	return float64(peak) / (1 << 20)
}
