package branching

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/iceberg/entry"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	defaultListSize    = 1000
	defaultHistorySize = 100
	maxPageSize        = 10_000
)

// cursor is where a list goes on. It pins the commits that the first page read,
// so that all pages show one state whatever is written meanwhile.
type cursor struct {
	Commits []int64 `json:"c,omitempty"`
	After   string  `json:"a,omitempty"`
}

func (c cursor) token() string {
	data, _ := json.Marshal(c) //nolint:errchkjson // numbers and a string cannot fail
	return base64.RawURLEncoding.EncodeToString(data)
}

var errBadToken = fault.BadRequest.Errorf("the pageToken is not one that this list gave out")

func parseToken(token string) (c cursor, err error) {
	if token == "" {
		return c, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil || json.Unmarshal(data, &c) != nil {
		return c, errBadToken
	}
	return c, nil
}

func pageSize(page spec.Page, fallback int) int {
	if page.Size <= 0 {
		return fallback
	}
	return min(page.Size, maxPageSize)
}

func pinned(after entry.Key, commits ...*store.Commit) cursor {
	c := cursor{After: string(after)}
	for _, commit := range commits {
		c.Commits = append(c.Commits, commit.ID)
	}
	return c
}

// startOfPage returns the commits that the page's token pins, or for a first
// page those that the refs lead to. There are at least as many as refs.
func (l *Lake) startOfPage(ctx context.Context, page spec.Page, refs ...string) (commits []*store.Commit, after entry.Key, err error) {
	if page.Token == "" {
		for _, text := range refs {
			found, err := l.resolveText(ctx, text)
			if err != nil {
				return nil, "", err
			}
			commits = append(commits, found.commit)
		}
		return commits, "", nil
	}
	position, err := parseToken(page.Token)
	if err != nil || len(position.Commits) < len(refs) {
		return nil, "", errBadToken
	}
	for _, id := range position.Commits {
		c, err := l.store.Commit(ctx, id)
		if errors.Is(err, store.ErrNoCommit) {
			err = errBadToken
		}
		if err != nil {
			return nil, "", err
		}
		commits = append(commits, c)
	}
	return commits, entry.Key(position.After), nil
}
