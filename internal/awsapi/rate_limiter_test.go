package awsapi

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"

	"github.com/trainyard/trainyard/test/assert"
)

const ms = time.Millisecond

var startTime = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func TestReserve(t *testing.T) {
	type step struct {
		key                    string
		elapsed, expectedDelay time.Duration
	}
	for name, test := range map[string]struct {
		callsPerSecond float64
		steps          []step
	}{
		"no limit":                          {0, []step{{"a", 0, 0}, {"b", 0, 0}, {"c", 0, 0}}},
		"fixed rate":                        {1, []step{{"a", 0, 0}, {"b", 0, 1000 * ms}, {"c", 0, 2000 * ms}}},
		"a retry keeps its reservation":     {1, []step{{"a", 0, 0}, {"b", 0, 1000 * ms}, {"b", 400 * ms, 600 * ms}, {"c", 400 * ms, 1600 * ms}}},
		"a reservation is used once":        {1, []step{{"a", 0, 0}, {"b", 0, 1000 * ms}, {"b", 1000 * ms, 0}, {"b", 1000 * ms, 1000 * ms}}},
		"idle time allows no burst":         {1, []step{{"a", 0, 0}, {"b", time.Hour, 0}, {"c", time.Hour, 1000 * ms}}},
		"an unused reservation is released": {1, []step{{"a", 0, 0}, {"b", 0, 1000 * ms}, {"c", time.Hour, 0}, {"b", time.Hour, 1000 * ms}}},
	} {
		t.Run(name, func(t *testing.T) {
			limiter := newRateLimiter(test.callsPerSecond)
			for _, step := range test.steps {
				assert.Equal(t, limiter.reserve(step.key, startTime.Add(step.elapsed)), step.expectedDelay)
			}
		})
	}
}

func TestReserveBoundsTheQueue(t *testing.T) {
	limiter := newRateLimiter(1)
	for i := range 100 {
		assert.Equal(t, limiter.reserve(fmt.Sprint(i), startTime) <= maxQueueDelay, true)
	}
	assert.Equal(t, len(limiter.reservations), 10)
}

func TestAdjustInterval(t *testing.T) {
	for name, test := range map[string]struct {
		interval, sinceSlowed, expected time.Duration
		throttled                       bool
	}{
		"never throttled":          {},
		"first throttled call":     {throttled: true, expected: initialThrottledInterval},
		"later throttled call":     {throttled: true, interval: 100 * ms, sinceSlowed: 100 * ms, expected: 150 * ms},
		"concurrent call":          {throttled: true, interval: 100 * ms, sinceSlowed: 99 * ms, expected: 100 * ms},
		"upper bound":              {throttled: true, interval: 900 * ms, sinceSlowed: time.Hour, expected: maxThrottledInterval},
		"success after throttling": {interval: 100 * ms, expected: 90 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			limiter := &rateLimiter{interval: test.interval, lastSlowedAt: startTime}
			limiter.adjustInterval(test.throttled, startTime.Add(test.sinceSlowed))
			assert.Equal(t, limiter.interval, test.expected)
		})
	}
}

func TestRetryOnThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		errOther := errors.New("not throttled")
		results := []error{&smithy.GenericAPIError{Code: "ThrottlingException"}, &RateLimitError{RetryAfter: time.Minute}, errOther}
		start := time.Now()
		err := RetryOnThrottle(t.Context(), func() error {
			result := results[0]
			results = results[1:]
			return result
		})
		assert.Equal(t, errors.Is(err, errOther), true)
		assert.Equal(t, time.Since(start), time.Minute)
	})
}
