package client_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/client"
	"github.com/icefork/icefork/spec"
)

// scriptedJob answers each call with the next of its steps, such as "POST 202". Status 0 is an interrupt.
type scriptedJob struct {
	t         *testing.T
	steps     []string
	key       string
	interrupt func()
}

func (s *scriptedJob) RoundTrip(r *http.Request) (*http.Response, error) {
	require.NotEmpty(s.t, s.steps)
	method, status, _ := strings.Cut(s.steps[0], " ")
	s.steps = s.steps[1:]
	require.Equal(s.t, method, r.Method)
	if s.key == "" {
		s.key = r.Header.Get(spec.HeaderIdempotencyKey)
	}
	if method == http.MethodDelete {
		require.Equal(s.t, "/v1/jobs/"+s.key, r.URL.Path)
	} else {
		require.Equal(s.t, s.key, r.Header.Get(spec.HeaderIdempotencyKey))
		require.Contains(s.t, r.Header.Get(spec.HeaderPrefer), spec.PreferAsync)
	}
	code, _ := strconv.Atoi(status)
	if code == 0 {
		s.interrupt()
		return nil, context.Canceled
	}
	answer := httptest.NewRecorder()
	answerWith(code, map[int]string{
		200: `{"hash": "merged"}`, 202: fmt.Sprintf(`{"id": %q, "files-read": 3}`, s.key), 502: "Bad Gateway",
		409: `{"error": {"type": "JobStateException", "code": 409, "message": "ended"}}`,
		503: `{"error": {"type": "ServiceUnavailableException", "code": 503, "message": "down"}}`,
	}[code])(answer, r)
	return answer.Result(), nil
}

func TestACallWaitsForItsJobAndCancelsOneThatItGivesUp(t *testing.T) {
	outage := slices.Repeat([]string{"POST 503"}, 60)
	for name, c := range map[string]struct {
		steps []string
		want  string
	}{
		"a restart":        {[]string{"POST 202", "POST 502", "POST 503", "POST 202", "POST 200"}, ""},
		"a refusal":        {[]string{"POST 409"}, "^ended$"},
		"an interrupt":     {[]string{"POST 0", "DELETE 204"}, "canceled\nThe job was cancelled, and nothing was changed"},
		"a late interrupt": {[]string{"POST 0", "DELETE 409", "POST 200"}, ""},
		"a failing job":    {slices.Concat(outage, []string{"DELETE 204"}), "^down\nThe job was cancelled"},
		"an outage":        {slices.Concat(outage, []string{"DELETE 503"}), "^down\nThe change may have been made"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, interrupt := context.WithCancel(t.Context())
				defer interrupt()
				server := &scriptedJob{t: t, steps: append([]string{"POST 202"}, c.steps...), interrupt: interrupt}
				var ends []bool
				lake, err := client.New(client.Config{
					URI: "http://127.0.0.1", Transport: server, OnProgress: func(job spec.Job, ended bool) {
						require.EqualValues(t, 3, job.FilesRead)
						ends = append(ends, ended)
					},
				})
				require.NoError(t, err)
				outcome, err := lake.Merge(ctx, "main", spec.MergeRequest{Source: "etl"})
				require.Empty(t, server.steps)
				require.Equal(t, len(ends)-1, slices.Index(ends, true))
				if c.want != "" {
					require.Regexp(t, c.want, err)
					return
				}
				require.NoError(t, err)
				require.Equal(t, "merged", outcome.Hash)
			})
		})
	}
}
