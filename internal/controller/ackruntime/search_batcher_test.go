package ackruntime

import (
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/sagemakertest"
)

type batcherFixture struct {
	t       *testing.T
	server  *sagemakertest.Server
	aws     *awsapi.Client
	batcher *searchBatcher
	names   []string
}

// newBatcherFixture must be called in a synctest bubble.
func newBatcherFixture(t *testing.T, jobCount int, status string) *batcherFixture {
	f := &batcherFixture{t: t, server: sagemakertest.New(), batcher: newSearchBatcher(t.Context(), clock.RealClock{})}
	var err error
	f.aws, err = (&awsapi.Clients{Config: sagemakertest.NewConfig(f.server)}).For(t.Context(), awsapi.Location{})
	assert.NoError(t, err)
	for i := range jobCount {
		f.names = append(f.names, fmt.Sprint("job-", i))
		f.server.Seed(f.names[i], status, time.Now(), nil)
	}
	return f
}

// findAll looks up every job until it is found, and returns how many lookups were pending at first.
func (f *batcherFixture) findAll() (pendingCount int) {
	var requeueCount atomic.Int32
	for _, name := range f.names {
		_, pending, err := f.batcher.findJob(f.t.Context(), f.aws, name, func() { requeueCount.Add(1) })
		assert.NoError(f.t, err)
		if pending {
			pendingCount++
		}
	}
	time.Sleep(batchWindow)
	synctest.Wait()
	assert.Equal(f.t, int(requeueCount.Load()), pendingCount)
	for _, name := range f.names {
		job, _, err := f.batcher.findJob(f.t.Context(), f.aws, name, nil)
		assert.NoError(f.t, err)
		assert.Equal(f.t, job.Spec.TrainingJobName, name)
	}
	return pendingCount
}

func TestFindJob(t *testing.T) {
	for name, test := range map[string]struct {
		jobCount                            int
		status                              string
		expectedSearches, expectedDescribes int
	}{
		"small batch":  {minBatchSize - 1, "Completed", 0, minBatchSize - 1},
		"one batch":    {minBatchSize, "Completed", 1, 0},
		"two batches":  {awsapi.MaxSearchNames + minBatchSize, "Completed", 2, 0},
		"running jobs": {minBatchSize, "InProgress", 1, minBatchSize},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newBatcherFixture(t, test.jobCount, test.status)
				assert.Equal(t, f.findAll(), test.jobCount)
				assert.Equal(t, f.server.Calls("Search"), test.expectedSearches)
				assert.Equal(t, f.server.Calls("DescribeTrainingJob"), test.expectedDescribes)
			})
		})
	}
}

func TestFindJobAgain(t *testing.T) {
	for name, test := range map[string]struct {
		searchDenied                      bool
		delay                             time.Duration
		expectedPending, expectedSearches int
	}{
		"cached result":           {false, searchResultTTL / 2, 0, 1},
		"expired result":          {false, 2 * searchResultTTL, minBatchSize, 2},
		"soon after a denial":     {true, 2 * searchResultTTL, 0, 1},
		"after AccessDeniedDelay": {true, AccessDeniedDelay, minBatchSize, 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newBatcherFixture(t, minBatchSize, "Completed")
				if test.searchDenied {
					f.server.SetFaults(sagemakertest.Faults{Errors: map[string]sagemakertest.Error{"Search": {Code: "AccessDeniedException"}}})
				}
				f.findAll()
				time.Sleep(test.delay)
				assert.Equal(t, f.findAll(), test.expectedPending)
				assert.Equal(t, f.server.Calls("Search"), test.expectedSearches)
			})
		})
	}
}
