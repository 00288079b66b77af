package owned

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trainyard/trainyard/test/assert"
)

func TestSendFunctions(t *testing.T) {
	const noFailure = -1
	for name, test := range map[string]struct {
		send                func(context.Context, *Limiter, []int, func(context.Context, int) error) error
		perJob, failingItem int
		// expected is the number of requests that are sent in each second.
		expected []int
	}{
		"SendParallel observes the job's limit": {SendParallel[int], 4, noFailure, []int{4, 4, 2}},
		"SendParallel stops after an error":     {SendParallel[int], 4, 1, []int{4}},
		"SendBatches starts slowly":             {SendBatches[int], 100, noFailure, []int{1, 4, 5}},
		"SendBatches fails in the first batch":  {SendBatches[int], 100, 0, []int{1}},
		"SendBatches fails in the second batch": {SendBatches[int], 100, 2, []int{1, 4}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var mu sync.Mutex
				var requestCounts []int
				var canceledCount atomic.Int32
				startedAt := time.Now()
				err := test.send(t.Context(), NewLimiter(test.perJob, 100), []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, func(ctx context.Context, item int) error {
					mu.Lock()
					second := int(time.Since(startedAt) / time.Second)
					if second == len(requestCounts) {
						requestCounts = append(requestCounts, 0)
					}
					requestCounts[second]++
					mu.Unlock()
					if item == test.failingItem {
						time.Sleep(time.Millisecond)
						return errUnavailable
					}
					time.Sleep(time.Second)
					if ctx.Err() != nil {
						canceledCount.Add(1)
					}
					return nil
				})
				assert.Equal(t, errors.Is(err, errUnavailable), test.failingItem != noFailure)
				assert.Equal(t, requestCounts, test.expected)
				assert.Equal(t, canceledCount.Load(), 0)
			})
		})
	}
}
