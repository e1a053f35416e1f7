package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"

	"github.com/icefork/icefork/spec"
)

// Events lists the events that follow the one with the id after, oldest first, up to the present.
func (c *Client) Events(ctx context.Context, after int64) iter.Seq2[spec.Event, error] {
	query := queryOf(map[string]string{"after": strconv.FormatInt(after, 10)})
	all := pages(ctx, c, request{method: http.MethodGet, path: "/v1/events", query: query, answerKey: "events"},
		func(page spec.EventList) string { return page.NextPageToken })
	return items(all, func(page spec.EventList) []spec.Event { return page.Events })
}
