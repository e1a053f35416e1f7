package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/icefork/icefork/spec"
)

// DiffRows compares the rows of a table at two refs. It yields whole pages, at least one, because they carry the
// counts. A pageSize of 0 leaves the size to the server.
func (c *Client) DiffRows(ctx context.Context, diff spec.RowDiffQuery, pageSize int) iter.Seq2[spec.RowDiff, error] {
	query := queryOf(map[string]string{
		"from": diff.From, "to": diff.To, "merge-base": strconv.FormatBool(diff.MergeBase),
		"table": diff.Table, "key": strings.Join(diff.Key, ","), "filter": diff.Filter,
	})
	first := request{
		method: http.MethodGet, path: "/v1/diff/rows", query: withPageSize(query, pageSize), answerKey: "rows",
		mayBeJob: true,
	}
	return pages(ctx, c, first, func(page spec.RowDiff) string { return page.NextPageToken })
}

// Rows returns up to limit rows of a table. A limit of 0 leaves the number to the server.
func (c *Client) Rows(ctx context.Context, rows spec.RowsQuery, limit int) (spec.Rows, error) {
	query := queryOf(map[string]string{"ref": rows.Ref, "table": rows.Table, "filter": rows.Filter})
	return fetch[spec.Rows](ctx, c, request{
		method: http.MethodGet, path: "/v1/rows", query: withPageSize(query, limit), answerKey: "rows", mayBeJob: true,
	})
}

func withPageSize(query url.Values, size int) url.Values {
	if size > 0 {
		query.Set("pageSize", strconv.Itoa(size))
	}
	return query
}
