package ackruntime

import (
	"errors"
	"fmt"
	"time"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/kube"
	"github.com/trainyard/trainyard/internal/timing"
)

// Reasons in status.run and in conditions, in addition to the engine's.
const (
	ReasonMisconfigured   = "Misconfigured"
	ReasonJobNotFound     = "JobNotFound"
	ReasonAdoptionRefused = "AdoptionRefused"
	reasonThrottled       = "Throttled"
	reasonAccessDenied    = "AccessDenied"
	reasonAWSError        = "AWSError"
)

// RetryableError is a failure that is reported in the object's status, and then retried.
type RetryableError struct {
	jobspec.Blocker
	// RetryAfter, if set, replaces the exponential backoff.
	RetryAfter time.Duration
}

func (e *RetryableError) Error() string { return e.Message }

// NewRetryableError returns an error with a formatted message, which is retried with exponential backoff.
func NewRetryableError(reason, format string, args ...any) *RetryableError {
	return &RetryableError{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// AsRetryable classifies err. It returns nil for an error that does not belong in a status, such as the API server's.
func AsRetryable(err error) *RetryableError {
	if retryable, found := errors.AsType[*RetryableError](err); found {
		return retryable
	}
	if awsapi.IsThrottled(err) {
		// The client's rate limiter does the backoff. Both limits get one message, so that alternating causes no status write.
		throttled := &RetryableError{Reason: reasonThrottled, Message: "waiting for SageMaker's rate limit", RetryAfter: 100 * time.Millisecond}
		if limited, found := errors.AsType[*awsapi.RateLimitError](err); found {
			throttled.RetryAfter = limited.RetryAfter
		}
		return throttled
	}
	switch _, fromAWS := errors.AsType[*awsapi.Error](err); {
	case !fromAWS:
		return nil
	case awsapi.IsOverQuota(err):
		return NewRetryableError(engine.ReasonQuotaExceeded, "%v", err)
	case awsapi.IsDenied(err):
		return NewRetryableError(reasonAccessDenied, "%v", err)
	}
	return NewRetryableError(reasonAWSError, "%v", err)
}

var retryBackoff = timing.Backoff{Initial: time.Second, Max: 2 * time.Minute}

// Retry schedules one object's next reconcile after consecutive RetryableErrors.
type Retry struct {
	// At is the time of the next try. A new resource version of the object is tried at once.
	At time.Time

	resourceVersion string
	lastBackoff     time.Duration
}

// Schedule sets At after a reconcile of object that failed with cause.
func (r *Retry) Schedule(cause *RetryableError, object *kube.Object, now time.Time) {
	delay := cause.RetryAfter
	if delay == 0 {
		r.lastBackoff = retryBackoff.Next(r.lastBackoff)
		delay = r.lastBackoff
	}
	r.At, r.resourceVersion = now.Add(delay), object.ResourceVersion
}

// GetDelay returns how long object must still wait. It is not positive if the object can be tried now.
func (r *Retry) GetDelay(object *kube.Object, now time.Time) time.Duration {
	if r.resourceVersion != object.ResourceVersion {
		return 0
	}
	return r.At.Sub(now)
}
