package awsapi

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// maxBlockingDelay is the longest that a call blocks. A longer delay is returned as a RateLimitError,
	// so that a slow operation occupies no worker.
	maxBlockingDelay = 200 * time.Millisecond
	// maxQueueDelay bounds how far ahead a call is reserved, since the interval may change meanwhile.
	maxQueueDelay = 10 * time.Second
	// The interval between calls after the first throttled one, and its upper bound.
	initialThrottledInterval = 10 * time.Millisecond
	maxThrottledInterval     = time.Second
)

// RateLimitError means that a call was not sent, and can be repeated after RetryAfter.
type RateLimitError struct {
	Operation  string
	RetryAfter time.Duration
}

func (e *RateLimitError) Error() string {
	return e.Operation + ": delayed to stay within SageMaker's rate limit"
}

// rateLimiter spaces the calls of one operation. AWS publishes few of its limits, and other clients
// share them, so the interval starts at zero and adapts to throttling.
//
// It does not use rate.Limiter, whose SetLimit rescales the outstanding reservations: after each
// increase of the rate, new reservations would overlap them.
type rateLimiter struct {
	// minInterval enforces the configured rate.
	minInterval time.Duration

	mu                       sync.Mutex
	interval                 time.Duration
	nextCallAt, lastSlowedAt time.Time
	// reservations holds, by key, the send times of the callers that got a RateLimitError.
	reservations map[string]time.Time
}

// newRateLimiter returns a limiter of at most callsPerSecond. Zero means no fixed limit.
func newRateLimiter(callsPerSecond float64) *rateLimiter {
	l := &rateLimiter{reservations: map[string]time.Time{}}
	if callsPerSecond > 0 {
		l.minInterval = time.Duration(float64(time.Second) / callsPerSecond)
	}
	return l
}

// reserve returns the delay until the call for key may be sent. If that exceeds maxBlockingDelay,
// the reservation is kept for the next call with the same key.
func (l *rateLimiter) reserve(key string, now time.Time) time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	sendAt, isReserved := l.reservations[key]
	if !isReserved {
		if l.nextCallAt.Before(now) {
			// The queue is empty. Drop the reservations of callers that never retried.
			maps.DeleteFunc(l.reservations, func(_ string, at time.Time) bool { return now.Sub(at) > maxQueueDelay })
			l.nextCallAt = now
		}
		sendAt = l.nextCallAt
		if sendAt.Sub(now) > maxQueueDelay {
			return wait.Jitter(maxQueueDelay/2, 1)
		}
		l.nextCallAt = sendAt.Add(max(l.interval, l.minInterval))
	}
	if sendAt.Sub(now) > maxBlockingDelay {
		l.reservations[key] = sendAt
	} else {
		delete(l.reservations, key)
	}
	return sendAt.Sub(now)
}

// adjustInterval takes the result of a call. The interval converges to where about one call in five is throttled.
func (l *rateLimiter) adjustInterval(throttled bool, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case !throttled:
		l.interval = l.interval * 9 / 10
	// Concurrent calls that are throttled together count once.
	case now.Sub(l.lastSlowedAt) >= l.interval:
		l.interval, l.lastSlowedAt = min(max(initialThrottledInterval, l.interval*3/2), maxThrottledInterval), now
	}
}

// RetryOnThrottle repeats call for as long as it is throttled.
func RetryOnThrottle(ctx context.Context, call func() error) error {
	for {
		err := call()
		if !IsThrottled(err) {
			return err
		}
		if limited, isLimited := errors.AsType[*RateLimitError](err); isLimited {
			if err := sleep(ctx, limited.RetryAfter); err != nil {
				return err
			}
		}
	}
}

func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-time.After(delay):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
