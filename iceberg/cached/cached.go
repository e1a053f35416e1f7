// Package cached declares the type of a field that holds an otter cache.
package cached

// Map is what Icefork uses of otter.Cache. With that generic struct in a field, every package that can reach
// the field would compile all of otter again, which takes seconds each time.
type Map[K comparable, V any] interface {
	GetIfPresent(key K) (V, bool)
	Set(key K, value V) (V, bool)
	Invalidate(key K) (V, bool)
	InvalidateAll()
	StopAllGoroutines() bool
}
