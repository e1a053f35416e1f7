package tableio

import (
	"context"

	"github.com/icefork/icefork/iceberg/manifest"
	"github.com/icefork/icefork/iceberg/memory"
)

// scope is the memory that one goroutine holds for the files of one table.
type scope struct {
	account *memory.Account
	// files lets the diffs of a merge share the files that several of them hold.
	files map[listing]map[int32]*manifest.File
}

// listing is a manifest with what its entries inherit from a list.
type listing struct {
	path                             string
	snapshotID, sequence, firstRowID int64
}

func listingOf(m *manifest.Manifest) listing {
	l := listing{m.Path, m.SnapshotID, m.Sequence, -1}
	if m.FirstRowID != nil {
		l.firstRowID = *m.FirstRowID
	}
	return l
}

type scopeKey struct{}

// Scope counts the files that Diff, Gap and Steps return against the memory budget, until done is called.
// Only one goroutine may use the context, and it must wait for no lock before done.
func (f *Files) Scope(ctx context.Context) (scoped context.Context, done func()) {
	scoped, _, done = f.scope(ctx)
	return scoped, done
}

// Account is Scope for a caller that counts memory of its own too. Any goroutine may use the account.
func (f *Files) Account(ctx context.Context) (scoped context.Context, account *memory.Account, done func()) {
	scoped, s, done := f.scope(ctx)
	return scoped, s.account, done
}

// scope returns the scope of ctx, or a new one.
func (f *Files) scope(ctx context.Context) (_ context.Context, _ *scope, done func()) {
	if s, found := ctx.Value(scopeKey{}).(*scope); found {
		return ctx, s, func() {}
	}
	s := &scope{account: f.budget.Open(), files: map[listing]map[int32]*manifest.File{}}
	return context.WithValue(ctx, scopeKey{}, s), s, s.account.Close
}

// keep returns a file that lasts as long as the scope, without the rest of its entry.
func (s *scope) keep(ctx context.Context, e *manifest.Entry) (*manifest.File, error) {
	// This includes the file's place in the maps of a merge.
	const bytesPerFile = 400
	key := listingOf(e.Manifest)
	if file := s.files[key][e.Position]; file != nil {
		return file, nil
	}
	if err := s.account.Take(ctx, int64(bytesPerFile+len(e.Path)+len(e.ReferencedFile)+len(e.Partition.Key))); err != nil {
		return nil, err
	}
	if s.files[key] == nil {
		s.files[key] = map[int32]*manifest.File{}
	}
	file := new(e.File)
	s.files[key][e.Position] = file
	return file, nil
}
