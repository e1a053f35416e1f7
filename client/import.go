package client

import (
	"context"
	"net/http"

	"github.com/icefork/icefork/spec"
)

// Import brings one namespace, table or view of another catalog onto a branch, and is safe to retry. If the import
// would discard what the name holds now, the error is fault.AlreadyExists.
func (c *Client) Import(ctx context.Context, branch string, entry spec.ImportRequest) (spec.Imported, error) {
	return fetch[spec.Imported](ctx, c, request{
		method: http.MethodPost, path: branchPath(branch) + "/import", body: entry, answerKey: "status",
	})
}

// Adopt lists what GC would delete in the folders of imported tables. Given that listing's token, it hands them to GC.
func (c *Client) Adopt(ctx context.Context, adopt spec.AdoptRequest) (spec.Adoption, error) {
	return fetch[spec.Adoption](ctx, c, request{
		method: http.MethodPost, path: "/v1/storage/adopt", body: adopt, answerKey: "folders",
	})
}
