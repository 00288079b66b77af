package timing

import (
	"testing"
	"time"
)

func TestBackoffNext(t *testing.T) {
	backoff := Backoff{Initial: time.Second, Max: 5 * time.Second}
	for previous, expected := range map[time.Duration]time.Duration{
		0: time.Second, time.Second: 2 * time.Second, 4 * time.Second: 5 * time.Second, 5 * time.Second: 5 * time.Second,
	} {
		if actual := backoff.Next(previous); actual != expected {
			t.Errorf("Next(%s) = %s, expected %s", previous, actual, expected)
		}
	}
}

func TestRequeueDelay(t *testing.T) {
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	for name, test := range map[string]struct {
		scheduled []time.Time
		expected  time.Duration
	}{
		"nothing scheduled":      {nil, 0},
		"earliest time":          {[]time.Time{now.Add(time.Minute), now.Add(time.Second), now.Add(time.Hour)}, time.Second},
		"zero time is ignored":   {[]time.Time{now.Add(time.Minute), {}}, time.Minute},
		"past time is immediate": {[]time.Time{now.Add(-time.Minute)}, time.Nanosecond},
	} {
		var requeue Requeue
		for _, at := range test.scheduled {
			requeue.Schedule(at)
		}
		if actual := requeue.Delay(now); actual != test.expected {
			t.Errorf("%s: Delay() = %s, expected %s", name, actual, test.expected)
		}
	}
}
