package branching

import (
	"context"
	"fmt"
	"slices"

	"github.com/icefork/icefork/branching/ref"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
)

// OtherHolder names a branch or tag that holds the same table as the draft's
// item, other than as that item. It returns "" if there is none.
func (l *Lake) OtherHolder(ctx context.Context, d *Draft, table entry.Item) (string, error) {
	for _, kind := range []store.RefKind{store.Branch, store.Tag} {
		for after := ref.Name(""); ; {
			refs, err := l.store.Refs(ctx, kind, after, defaultListSize)
			if err != nil {
				return "", err
			}
			if len(refs) == 0 {
				break
			}
			for _, r := range refs {
				if after = r.Name; l.Released(&r) {
					continue
				}
				keys, err := l.keysAtHead(ctx, &r, table.UUID)
				if err != nil {
					return "", err
				}
				if slices.ContainsFunc(keys, func(key entry.Key) bool { return r.ID != d.branch.ID || key != table.Key }) {
					return fmt.Sprintf("the %s %s", kind, r.Name), nil
				}
			}
		}
	}
	return "", nil
}

func (l *Lake) keysAtHead(ctx context.Context, r *store.Ref, uuid string) ([]entry.Key, error) {
	head, err := l.store.Commit(ctx, r.HeadID)
	if err != nil {
		return nil, err
	}
	return l.stateOf(head).keysOf(ctx, uuid)
}
