package client_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

func errorOf[T any](_ T, err error) error { return err }

func TestCallsOnRunsChecksAndRules(t *testing.T) {
	ctx := t.Context()
	exact := spec.Rules{Contracts: []spec.Contract{{
		Table:   spec.Identifier{Namespace: spec.Namespace{"s"}, Name: "t"},
		Columns: []spec.ColumnContract{{Name: "id", Max: []byte("9007199254740993")}},
	}}}
	const exactJSON = `{"merge-only":false,"contracts":[{"table":{"namespace":["s"],"name":"t"},` +
		`"columns":[{"name":"id","max":9007199254740993}]}],"allow-breaking-changes":false,"allow-table-replacement":false}`
	for want, call := range map[string]func(*client.Client) error{
		`GET /v1/runs/a%2Fb `: func(c *client.Client) error { return errorOf(c.Run(ctx, "a/b")) },
		`GET /v1/runs?job-id=j&project-id=p&state=open&target=etl%2Fx `: func(c *client.Client) (err error) {
			for _, err = range c.Runs(ctx, spec.RunFilter{State: spec.RunOpen, Target: "etl/x", JobID: "j", ProjectID: "p"}) {
				break
			}
			return err
		},
		`POST /v1/runs/r/commit {"on-conflict":"fail"}`: func(c *client.Client) error {
			return errorOf(c.CommitRun(ctx, "r", spec.CommitRunRequest{
				MergeOptions: spec.MergeOptions{OnConflict: spec.OnConflictFail},
			}))
		},
		`POST /v1/runs/r/fail {"exit-status":0}`: func(c *client.Client) error {
			return errorOf(c.FailRun(ctx, "r", spec.FailRunRequest{ExitStatus: new(0)}))
		},
		`POST /v1/runs/r/heartbeat {}`: func(c *client.Client) error {
			return errorOf(c.HeartbeatRun(ctx, "r", spec.RenewRunRequest{}))
		},
		`POST /v1/runs/r/resume {"command":["load"]}`: func(c *client.Client) error {
			return errorOf(c.ResumeRun(ctx, "r", spec.RenewRunRequest{Command: []string{"load"}}))
		},
		`GET /v1/commits/etl%2Fx%5E1/checks `: func(c *client.Client) error { return errorOf(c.Checks(ctx, "etl/x^1")) },
		`POST /v1/commits/etl/checks {"name":"n","status":"passed"}`: func(c *client.Client) error {
			return errorOf(c.ReportCheck(ctx, "etl", spec.CheckRequest{Name: "n", Status: spec.CheckPassed}))
		},
		`GET /v1/branches/etl%2Fx/rules `: func(c *client.Client) error { return errorOf(c.Rules(ctx, "etl/x")) },
		`DELETE /v1/branches/etl/rules `:  func(c *client.Client) error { return c.DeleteRules(ctx, "etl") },
		`PUT /v1/branches/etl/rules ` + exactJSON: func(c *client.Client) error {
			return errorOf(c.SetRules(ctx, "etl", exact))
		},
	} {
		sent := make(chan string, 1)
		require.NoError(t, call(clientOf(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			sent <- r.Method + " " + r.RequestURI + " " + string(body)
			if r.Method == http.MethodDelete {
				w.WriteHeader(http.StatusNoContent)
			}
			_, _ = io.WriteString(w, `{"target": "main", "runs": [], "checks": [], "merge-only": false}`)
		})), want)
		require.Equal(t, want, <-sent)
		require.ErrorIs(t, call(clientOf(t, answerWith(http.StatusOK, `{"id": "1"}`))), fault.Unavailable,
			"another service answered %s", want)
	}
}

func TestOpenRunSaysWhetherTheRunIsNew(t *testing.T) {
	for status, want := range map[int]bool{http.StatusCreated: true, http.StatusOK: false} {
		run, created, err := clientOf(t, answerWith(status, `{"id": "r", "target": "main"}`)).
			OpenRun(t.Context(), spec.OpenRunRequest{})
		require.NoError(t, err)
		require.Equal(t, "r", run.ID)
		require.Equal(t, want, created)
	}
}

func TestARefusalCarriesItsViolations(t *testing.T) {
	c := clientOf(t,
		answerWith(http.StatusConflict, `{"error": {"message": "no", "type": "RuleViolationException", "code": 409},
		"violations": [{"rule": "strict", "message": "totals failed"}]}`))
	_, err := c.CommitRun(t.Context(), "r", spec.CommitRunRequest{})
	require.ErrorIs(t, err, fault.RuleViolation)
	failure, _ := errors.AsType[*spec.Failure](err)
	require.Equal(t, []spec.Violation{{Rule: spec.RuleStrictRun, Message: "totals failed"}}, failure.Violations)
}
