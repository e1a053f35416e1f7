package term

import "iter"

// Collect reads a whole list. It never returns nil, which JSON would print as null.
func Collect[T any](list iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

// AtMost ends a list after limit items, before it fetches another page. Zero means no limit.
func AtMost[T any](limit int, list iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		seen := 0
		for item, err := range list {
			seen++
			if !yield(item, err) || seen == limit {
				return
			}
		}
	}
}
