package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/icefork/icefork/spec"
	"github.com/icefork/icefork/spec/fault"
)

const (
	// A job is given up after maxFailedPolls, which is time enough for a server to restart.
	maxFailedPolls  = 60
	failedPollPause = time.Second
	cancelTimeout   = 15 * time.Second
)

// pendingError is a 202: the request goes on as a job.
type pendingError struct{ job spec.Job }

func (pendingError) Error() string { return "the job is still running" }

// follow repeats a request until its job has an answer. It cancels a job that it gives up, as when ctx ends.
func (c *Client) follow(ctx context.Context, r request, job spec.Job, answer any) (int, error) {
	r.isPoll = true
	c.onProgress(job, false)
	defer func() { c.onProgress(job, true) }()
	for failures := 0; ; {
		status, err := c.doOnce(ctx, r, answer)
		if pending, ok := errors.AsType[pendingError](err); ok {
			job = pending.job
			c.onProgress(job, false)
			continue
		}
		if isFinal(err) {
			return status, err
		}
		failures++
		if failures == maxFailedPolls || status == http.StatusUnauthorized {
			return c.giveUp(ctx, r, answer, err)
		}
		select {
		case <-ctx.Done():
			return c.giveUp(ctx, r, answer, context.Cause(ctx))
		case <-time.After(failedPollPause):
		}
	}
}

// isFinal reports whether a poll got the job's answer. After a server's fault, the job may go on in another replica.
func isFinal(err error) bool {
	failure, ok := errors.AsType[*spec.Failure](err)
	return err == nil ||
		ok && failure.Detail.Code < http.StatusInternalServerError && failure.Detail.Type != fault.NotAuthorized
}

// giveUp cancels a job. If it is too late for that, it returns the job's answer after all.
func (c *Client) giveUp(ctx context.Context, r request, answer any, cause error) (int, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	_, err := c.do(ctx, request{method: http.MethodDelete, path: "/v1/jobs/" + r.key}, nil)
	if errors.Is(err, fault.JobState) {
		if status, err := c.doOnce(ctx, r, answer); isFinal(err) {
			return status, err
		}
	}
	switch {
	case !r.isWrite():
		return 0, cause
	case err == nil:
		return 0, fmt.Errorf("%w\nThe job was cancelled, and nothing was changed", cause)
	}
	return 0, fmt.Errorf("%w\nThe change may have been made: look before you repeat it", cause)
}
