package branching

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/icefork/icefork/branching/access"
	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	defaultListSize = 1000
	maxPageSize     = 10_000
)

// cursor is where a list continues. It pins the commits that the first page read,
// so that all pages show one state whatever is written meanwhile.
type cursor struct {
	Commits []int64 `json:"c,omitempty"`
	After   string  `json:"a,omitempty"`
}

func (c cursor) token() string {
	data, _ := json.Marshal(c) //nolint:errchkjson // numbers and a string cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

// ErrBadPageToken refuses a token that is garbled, or is of another list.
var ErrBadPageToken = fault.BadRequest.Errorf("the pageToken is not one that this list gave out")

func parseToken(token string) (c cursor, err error) {
	if token == "" {
		return c, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || json.Unmarshal(data, &c) != nil {
		return c, ErrBadPageToken
	}
	return c, nil
}

// Paged reads one page of a list that is not in the tree. Fetch returns the rows
// that follow a position, which is "" at the start. Show gives a row's position and
// its public form, or false to leave it out.
func Paged[R, T any](
	page spec.Page, fetch func(after string, limit int) ([]R, error),
	show func(*R) (position string, item T, keep bool, err error),
) ([]T, string, error) {
	at, err := parseToken(page.Token)
	if err != nil || page.Token != "" && (at.After == "" || at.Commits != nil) {
		return nil, "", ErrBadPageToken
	}
	size, listed := PageSize(page, defaultListSize), []T{}
	// If one fetch does not fill the page, a filter is passing few rows, so the next fetches are larger.
	for limit := size + 1; ; limit = max(limit, defaultListSize) {
		rows, err := fetch(at.After, limit)
		if err != nil {
			return nil, "", err
		}
		for i := range rows {
			position, item, keep, err := show(&rows[i])
			switch {
			case err != nil:
				return nil, "", err
			case keep && len(listed) == size:
				return listed, at.token(), nil
			case keep:
				listed = append(listed, item)
			}
			at.After = position
		}
		if len(rows) < limit {
			return listed, "", nil
		}
	}
}

// PageSize returns the size that a page asks for, within the limit, or fallback if it asks for none.
func PageSize(page spec.Page, fallback int) int {
	if page.Size <= 0 {
		return fallback
	}
	return min(page.Size, maxPageSize)
}

// PageToken returns the token of a page that continues after a key, in the states of these commits.
func PageToken(after entry.Key, commits ...*store.Commit) string {
	c := cursor{After: string(after)}
	for _, commit := range commits {
		c.Commits = append(c.Commits, commit.ID)
	}
	return c.token()
}

// StartOfPage returns the commits that the page's token pins, or for a first
// page those that the refs lead to. There are at least as many as refs.
func (l *Lake) StartOfPage(
	ctx context.Context, page spec.Page, refs ...string,
) (commits []*store.Commit, after entry.Key, err error) {
	if page.Token == "" {
		for _, text := range refs {
			found, err := l.Resolve(ctx, text)
			if err != nil {
				return nil, "", err
			}
			commits = append(commits, found.Commit)
		}
		return commits, "", nil
	}
	if err := access.Of(ctx).Enter(); err != nil {
		return nil, "", err
	}
	position, err := parseToken(page.Token)
	if err != nil || len(position.Commits) < len(refs) {
		return nil, "", ErrBadPageToken
	}
	for _, id := range position.Commits {
		c, err := l.store.Commit(ctx, id)
		if errors.Is(err, store.ErrNoCommit) {
			err = ErrBadPageToken
		}
		if err != nil {
			return nil, "", err
		}
		commits = append(commits, c)
	}
	return commits, entry.Key(position.After), nil
}
