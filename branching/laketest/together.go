package laketest

import "sync"

// Together calls do for each i below count, all at once, and returns the results in that order.
func Together[T any](count int, do func(i int) T) []T {
	results, start := make([]T, count), make(chan struct{})
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() {
			<-start
			results[i] = do(i)
		})
	}
	close(start)
	group.Wait()
	return results
}
