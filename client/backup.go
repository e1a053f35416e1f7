package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/icefork/icefork/spec"
)

// Backup streams a backup of the server's database. The caller must close the stream. If the server fails midway, the
// stream just ends: only the checksum, which `icefork backup` checks, shows that a backup is whole.
func (c *Client) Backup(ctx context.Context) (io.ReadCloser, error) {
	r := request{method: http.MethodGet, path: "/v1/backup"}
	response, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK && response.Header.Get("Content-Type") == "application/octet-stream" {
		return response.Body, nil
	}
	defer func() { _ = response.Body.Close() }()
	var failure spec.Failure
	if json.NewDecoder(response.Body).Decode(&failure) == nil && failure.Detail.Type != "" {
		return nil, &failure
	}
	return nil, c.notIcefork(fmt.Sprintf("%s %s gave %s, and no backup", r.method, r.path, response.Status))
}
