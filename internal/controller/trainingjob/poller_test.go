package trainingjob

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/trainyard/trainyard/internal/awsapi"
	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/sagemakertest"
)

func TestHasChanged(t *testing.T) {
	stored := awsapi.Summary{Status: "InProgress", SecondaryStatus: "Training", Created: earlier, Modified: testNow}
	for name, test := range map[string]struct {
		change   func(*awsapi.Summary)
		expected bool
	}{
		"nothing":                  {func(*awsapi.Summary) {}, false},
		"status":                   {func(s *awsapi.Summary) { s.Status = "Completed" }, true},
		"secondary status":         {func(s *awsapi.Summary) { s.SecondaryStatus = "Uploading" }, true},
		"secondary status omitted": {func(s *awsapi.Summary) { s.SecondaryStatus = "" }, false},
		"warm pool":                {func(s *awsapi.Summary) { s.WarmPool = poolInUse }, true},
		"modified later":           {func(s *awsapi.Summary) { s.Modified = testNow.Add(time.Second) }, true},
		"modified within a second": {func(s *awsapi.Summary) { s.Modified = testNow.Add(time.Millisecond) }, false},
		"stale listing":            {func(s *awsapi.Summary) { s.Modified = earlier }, false},
		"name reused":              {func(s *awsapi.Summary) { s.Created = testNow }, true},
	} {
		t.Run(name, func(t *testing.T) {
			listed := stored
			test.change(&listed)
			assert.Equal(t, hasChanged(stored, listed), test.expected)
		})
	}
}

func TestPollAll(t *testing.T) {
	const pollInterval = 6 * time.Second
	for name, test := range map[string]struct {
		tracked          []string
		describeInterval time.Duration
		prepare          func(*sagemakertest.Server)
		// The expectations hold after two polls.
		expectedEnqueued  []string
		expectedListCalls int
	}{
		"one job is described without List": {tracked: []string{"a"}, expectedEnqueued: []string{"a"}},
		"unchanged jobs":                    {tracked: []string{"a", "b"}, expectedListCalls: 2},
		"changed job": {
			tracked: []string{"a", "b"}, prepare: func(s *sagemakertest.Server) { s.Change("b", sagemakertest.Complete) },
			expectedEnqueued: []string{"b"}, expectedListCalls: 2,
		},
		"deleted job": {
			tracked: []string{"a", "b"}, prepare: func(s *sagemakertest.Server) { s.Delete("a") },
			expectedEnqueued: []string{"a"}, expectedListCalls: 2,
		},
		"describe interval": {
			tracked: []string{"a", "b"}, describeInterval: pollInterval, expectedEnqueued: []string{"a", "b"}, expectedListCalls: 2,
		},
		"List is not repeated after a denial": {
			tracked: []string{"a", "b"},
			prepare: func(s *sagemakertest.Server) {
				s.SetFaults(sagemakertest.Faults{Errors: map[string]sagemakertest.Error{"ListTrainingJobs": {Code: "AccessDeniedException"}}})
			},
			expectedEnqueued: []string{"a", "b"}, expectedListCalls: 1,
		},
		"untracked jobs in between are skipped": {
			tracked: []string{"a", "b"},
			prepare: func(s *sagemakertest.Server) {
				for i := range 1000 {
					s.Seed(fmt.Sprint("other-", i), "Completed", time.Now().Add(-90*time.Minute+time.Duration(i)*time.Second), nil)
				}
			},
			expectedListCalls: 4,
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				server := sagemakertest.New()
				aws, err := (&awsapi.Clients{Config: sagemakertest.NewConfig(server)}).For(t.Context(), awsapi.Location{})
				assert.NoError(t, err)
				var enqueued []string
				p := newPoller(pollInterval, clock.RealClock{}, func(key types.NamespacedName) { enqueued = append(enqueued, key.Name) })
				for i, name := range test.tracked {
					server.Seed(name, "InProgress", time.Now().Add(-time.Duration(i+1)*time.Hour), nil)
					job, err := aws.Describe(t.Context(), name)
					assert.NoError(t, err)
					p.track(types.NamespacedName{Name: name}, aws, job.Summary(), time.Time{}, test.describeInterval)
				}
				if test.prepare != nil {
					test.prepare(server)
				}

				for range 2 {
					time.Sleep(pollInterval)
					p.pollAll(t.Context())
					synctest.Wait()
				}

				slices.Sort(enqueued)
				assert.Equal(t, slices.Compact(enqueued), test.expectedEnqueued)
				assert.Equal(t, server.Calls("ListTrainingJobs"), test.expectedListCalls)
				for _, name := range test.tracked {
					assert.Equal(t, p.getResult(types.NamespacedName{Name: name}).needsDescribe, slices.Contains(test.expectedEnqueued, name))
				}
			})
		})
	}
}
