package engine

import (
	"flag"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is parsed later. A failure prints the -rapid.seed that reproduces it.
	for name, value := range map[string]string{"rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// drawFixture returns a new job with the master m-0, three workers and random policies.
func drawFixture(t *rapid.T) *fixture {
	policy := rapid.SampledFrom([]jobspec.OnFailure{
		jobspec.OnFailureFailJob, jobspec.OnFailureReplace, jobspec.OnFailureReplaceIfKilled, jobspec.OnFailureTolerate,
	})
	f := newFixture(t, newRole("m", 1, policy.Draw(t, "master")), newRole("w", 3, policy.Draw(t, "worker")))
	f.spec.RetryLimit = rapid.Ptr(rapid.Int32Range(0, 5), true).Draw(t, "limit")
	f.spec.Roles[1].Elastic = rapid.Bool().Draw(t, "elastic")
	f.observation.ReportLag = rapid.SampledFrom([]time.Duration{0, reportLag}).Draw(t, "reportLag")
	if rapid.Bool().Draw(t, "jobScope") {
		f.setJobScope()
	}
	return f
}

// fixture.decide also checks the invariants of test/invariant.
func TestDecideKeepsInvariantsForRandomEvents(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := drawFixture(t)
		hasMasterSucceeded := false
		withRunningPod := func(event func(*rapid.T, string)) func(*rapid.T) {
			return func(t *rapid.T) {
				names := slices.DeleteFunc(slices.Sorted(maps.Keys(f.pods)), func(name string) bool { return f.pods[name].State != PodRunning })
				if len(names) > 0 {
					event(t, rapid.SampledFrom(names).Draw(t, "pod"))
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"converge": func(*rapid.T) { f.converge() },
			"advance clock": func(t *rapid.T) {
				f.advanceClock(time.Duration(rapid.IntRange(1, 100).Draw(t, "seconds")) * time.Second)
			},
			"suspend":           func(*rapid.T) { f.setSuspended(!f.spec.Suspended) },
			"resize":            func(t *rapid.T) { f.spec.Roles[1].Replicas = rapid.IntRange(0, 4).Draw(t, "size") },
			"restart":           withRunningPod(func(_ *rapid.T, name string) { f.restartContainer(name) }),
			"evict":             withRunningPod(func(_ *rapid.T, name string) { f.evictPod(name) }),
			"delete":            withRunningPod(func(_ *rapid.T, name string) { f.removePod(name) }),
			"delete unobserved": withRunningPod(func(_ *rapid.T, name string) { delete(f.pods, name) }),
			"exit": withRunningPod(func(t *rapid.T, name string) {
				exitCode := rapid.SampledFrom([]int32{0, 1, 137}).Draw(t, "exitCode")
				hasMasterSucceeded = hasMasterSucceeded || name == "m-0" && exitCode == 0 && !f.pods[name].Terminating
				f.exitPod(name, exitCode)
			}),
			"": func(t *rapid.T) {
				before := f.Run
				f.decide()
				after := f.Run
				switch {
				case before.Phase.Final():
					assert.Equal(t, after, before)
					assert.Equal(t, len(f.Create), 0)
				case after.Phase == trainyard.Succeeded && !hasMasterSucceeded:
					t.Fatalf("the job succeeded, but its master did not")
				case f.spec.RetryLimit != nil && !after.Phase.Final() && after.Retries > *f.spec.RetryLimit:
					t.Fatalf("%d retries exceed the limit of %d", after.Retries, *f.spec.RetryLimit)
				}
				// A second decision without a new event must not count anything again.
				f.decide()
				f.assertRestarts(after.Restarts, after.Retries)
				assert.Equal(t, f.Run.GetAttemptNumber(), after.GetAttemptNumber())
			},
		})
		f.setSuspended(false)
		// The waits for failure reports, node probes and the back-off can follow one another.
		for range 3 {
			f.advanceClock(time.Hour).converge()
		}
		if f.Run.Phase != trainyard.Running && !f.Run.Phase.Final() {
			t.Fatalf("the job did not recover: %+v", f.Run)
		}
	})
}
