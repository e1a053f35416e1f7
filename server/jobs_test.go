package server_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/icefork/icefork/branching/store"
	"github.com/icefork/icefork/spec"
)

func TestAMergeThatPrefersItGoesOnAsAJob(t *testing.T) {
	s := salesSite(t)
	s.createTable(s.at("etl/log", sales), "refunds")
	other := s.replica()
	const merge, body = "POST /v1/branches/main/merge", `{"source": "etl/log"}`

	// No merge can commit while this write holds the database.
	held, release := make(chan struct{}), make(chan struct{})
	go func() {
		_ = s.lake.Store().Write(t.Context(), func(*store.Tx) error {
			close(held)
			<-release
			return nil
		})
	}()
	<-held
	async := []string{spec.HeaderIdempotencyKey, "k", spec.HeaderPrefer, "handling=strict, Respond-Async; x, wait = 0"}
	first, reused := s.with(async...).send(merge, body), s.with(async...).send(merge, `{"source": "main"}`)
	close(release)
	require.Equal(t, 202, first.status, first.body)
	require.JSONEq(t, `{"id": "k", "files-read": 0, "files-total": 0, "bytes-read": 0, "bytes-total": 0}`, first.body)
	require.Equal(t, 422, reused.status, reused.body)

	// A repeat without the preference waits for the same answer, on any replica.
	answer := s.with(async[:2]...).want(200, merge, body)
	require.Equal(t, `"applied"`, answer.field("status"))
	require.Equal(t, answer.body, other.with(async[:2]...).want(200, merge, body).body)
	other.want(409, "DELETE /v1/jobs/k", "")
	other.want(400, "DELETE /v1/jobs/%00", "")
	// Without a key, a repeat could merge twice.
	s.with(async[2:]...).want(200, merge, body)
}
