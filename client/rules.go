package client

import (
	"context"
	"net/http"

	"github.com/icefork/icefork/spec"
)

func checksPath(ref string) string   { return "/v1/commits/" + percentEncode(ref) + "/checks" }
func rulesPath(branch string) string { return branchPath(branch) + "/rules" }

// Checks lists the checks of the commit that a ref names.
func (c *Client) Checks(ctx context.Context, ref string) (spec.CheckList, error) {
	return fetch[spec.CheckList](ctx, c, request{method: http.MethodGet, path: checksPath(ref), answerKey: "checks"})
}

// ReportCheck attaches a check to the commit that a ref names, and returns all of that commit's checks.
func (c *Client) ReportCheck(ctx context.Context, ref string, check spec.CheckRequest) (spec.CheckList, error) {
	return fetch[spec.CheckList](ctx, c, request{
		method: http.MethodPost, path: checksPath(ref), body: check, answerKey: "checks",
	})
}

// Rules returns a branch's rules. Those of a branch that is not Protected allow everything.
func (c *Client) Rules(ctx context.Context, branch string) (spec.Rules, error) {
	return fetch[spec.Rules](ctx, c, request{method: http.MethodGet, path: rulesPath(branch), answerKey: "merge-only"})
}

// SetRules replaces all of a branch's rules.
func (c *Client) SetRules(ctx context.Context, branch string, rules spec.Rules) (spec.Rules, error) {
	return fetch[spec.Rules](ctx, c, request{
		method: http.MethodPut, path: rulesPath(branch), body: rules, answerKey: "merge-only",
	})
}

// DeleteRules leaves a branch with no rules.
func (c *Client) DeleteRules(ctx context.Context, branch string) error {
	_, err := c.do(ctx, request{method: http.MethodDelete, path: rulesPath(branch)}, nil)
	return err
}
