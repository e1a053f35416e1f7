package main

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/spec"
)

// shortHash is here because most commands have a variable named ref.
func shortHash(hash string) string { return ref.ShortHash(hash) }

// formatDate has the look of git's dates, in the local time zone.
func formatDate(t time.Time) string { return t.Local().Format("Mon Jan 2 15:04:05 2006 -0700") }

func formatBytes(n int64) string { return humanize.Bytes(uint64(max(n, 0))) }

// count is "1 row" or "1,200 rows".
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// someOf names the first few of total things.
func someOf(names []string, total int) string {
	const most = 10
	shown := names[:min(len(names), most)]
	if total > len(shown) {
		return fmt.Sprintf("%s and %s more", strings.Join(shown, ", "), humanize.Comma(int64(total-len(shown))))
	}
	return strings.Join(shown, ", ")
}

// dottedName quotes the levels that need it, so that the name can be typed back.
func dottedName(id spec.Identifier) string {
	parts := slices.Clone(id.Namespace)
	if id.Name != "" {
		parts = append(parts, id.Name)
	}
	return spec.JoinName(parts)
}

// collect reads a whole list. It never returns nil, which JSON would print as null.
func collect[T any](list iter.Seq2[T, error]) ([]T, error) {
	all := []T{}
	for item, err := range list {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}
