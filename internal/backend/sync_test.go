package backend_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/backend"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

var (
	testTime    = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	errInjected = errors.New("injected error")
)

// callRecorder implements backend.Runner and backend.Store, and records the calls of both.
type callRecorder struct {
	calls []string
	// failingCall names the method that returns errInjected.
	failingCall string
	changes     backend.Changes
	run         trainyard.Run
	// livePods replaces pods when a decision requests a live list.
	pods, livePods []engine.Pod
	// usedPhases holds the phase of each decision that was prepared, committed, executed or reported.
	usedPhases []trainyard.Phase
}

func (r *callRecorder) recordCall(name string) error {
	r.calls = append(r.calls, name)
	if name == r.failingCall {
		return errInjected
	}
	return nil
}

func (r *callRecorder) recordDecision(name string, decision engine.Decision) error {
	r.usedPhases = append(r.usedPhases, decision.Run.Phase)
	return r.recordCall(name)
}

func (r *callRecorder) Observe(context.Context, trainyard.Run) engine.Observation {
	r.calls = append(r.calls, "Observe")
	return engine.Observation{Pods: r.pods}
}

func (r *callRecorder) FetchRequestedData(_ context.Context, decision engine.Decision) (bool, error) {
	isFetched := decision.LiveList && r.livePods != nil
	if isFetched {
		r.pods, r.livePods = r.livePods, nil
	}
	return isFetched, r.recordCall("FetchRequestedData")
}

func (r *callRecorder) Prepare(decision engine.Decision) backend.Changes {
	_ = r.recordDecision("Prepare", decision)
	return r.changes
}

func (r *callRecorder) Execute(_ context.Context, decision engine.Decision) error {
	return r.recordDecision("Execute", decision)
}

func (r *callRecorder) Commit(_ context.Context, decision engine.Decision, changes backend.Changes) error {
	r.run, r.changes = decision.Run, changes
	return r.recordDecision("Commit", decision)
}

func (r *callRecorder) Report(_ context.Context, decision engine.Decision) error {
	return r.recordDecision("Report", decision)
}

func (r *callRecorder) DiscardDeletedReplicas() { r.calls = append(r.calls, "DiscardDeletedReplicas") }
func (r *callRecorder) ScheduleRemainingWork(engine.Decision) {
	r.calls = append(r.calls, "ScheduleRemainingWork")
}
func (r *callRecorder) GetRun() trainyard.Run           { return r.run }
func (r *callRecorder) DeleteJob(context.Context) error { return r.recordCall("DeleteJob") }

func newJob() *backend.Job {
	roles := []*jobspec.Role{{Name: "worker", NamePrefix: "j-worker", Replicas: 1, MinAvailable: 1}}
	return &backend.Job{
		Spec: &jobspec.Spec{Name: "j", Roles: roles, SuccessPolicy: jobspec.SuccessPolicy{Roles: roles}},
		Now:  func() time.Time { return testTime },
	}
}

func TestSyncOrdersCalls(t *testing.T) {
	const (
		untilCommit  = "Observe FetchRequestedData Prepare Commit"
		untilExecute = untilCommit + " DiscardDeletedReplicas Execute"
		untilReport  = untilExecute + " Observe FetchRequestedData ScheduleRemainingWork Report"
	)
	deletes := backend.Changes{Deletes: true}
	for name, test := range map[string]struct {
		changes               backend.Changes
		failingCall, expected string
	}{
		"no changes":                 {expected: "Observe FetchRequestedData Prepare ScheduleRemainingWork Report DiscardDeletedReplicas"},
		"no changes, Report fails":   {failingCall: "Report", expected: "Observe FetchRequestedData Prepare ScheduleRemainingWork Report"},
		"creates":                    {changes: backend.Changes{Creates: true}, expected: untilReport + " DiscardDeletedReplicas"},
		"deletes":                    {changes: deletes, expected: untilReport + " DiscardDeletedReplicas"},
		"create error is cleared":    {changes: backend.Changes{ClearsCreateError: true}, expected: untilReport + " DiscardDeletedReplicas"},
		"FetchRequestedData fails":   {deletes, "FetchRequestedData", "Observe FetchRequestedData"},
		"Commit fails":               {deletes, "Commit", untilCommit},
		"Execute fails":              {deletes, "Execute", untilExecute},
		"Report fails after Execute": {deletes, "Report", untilReport},
	} {
		t.Run(name, func(t *testing.T) {
			recorder := &callRecorder{changes: test.changes, failingCall: test.failingCall}
			err := backend.Sync(t.Context(), newJob(), recorder, recorder)
			assert.Equal(t, errors.Is(err, errInjected), test.failingCall != "")
			assert.Equal(t, strings.Join(recorder.calls, " "), test.expected)
		})
	}
}

func TestSyncFulfillsRequestsBeforeUsingADecision(t *testing.T) {
	job := newJob()
	running := engine.Pod{Name: "j-worker-0", UID: "u", SpecHash: job.Spec.ComputeHash(), State: engine.PodRunning, Live: true, Ready: true}
	failed := running
	failed.State, failed.Live, failed.Termination = engine.PodFailed, false, engine.Termination{ExitCode: 1, Time: testTime}
	recorder := &callRecorder{pods: []engine.Pod{failed}, livePods: []engine.Pod{running}}

	assert.NoError(t, backend.Sync(t.Context(), job, recorder, recorder))
	assert.Equal(t, strings.Join(recorder.calls, " "), "Observe FetchRequestedData Observe FetchRequestedData Prepare ScheduleRemainingWork Report DiscardDeletedReplicas")
	assert.Equal(t, recorder.usedPhases, []trainyard.Phase{trainyard.Running, trainyard.Running})
}

func TestSyncDeletesJobAfterTTL(t *testing.T) {
	for name, test := range map[string]struct {
		ttl                   time.Duration
		failingCall, expected string
		requeueAt             time.Time
	}{
		"expired":      {expected: "Observe FetchRequestedData Prepare Commit DiscardDeletedReplicas DeleteJob"},
		"Commit fails": {failingCall: "Commit", expected: "Observe FetchRequestedData Prepare Commit"},
		"not expired":  {ttl: time.Hour, expected: "Observe FetchRequestedData Prepare ScheduleRemainingWork Report DiscardDeletedReplicas", requeueAt: testTime.Add(time.Hour)},
	} {
		t.Run(name, func(t *testing.T) {
			job := newJob()
			job.Spec.TTL = &test.ttl
			recorder := &callRecorder{run: trainyard.Run{Phase: trainyard.Succeeded, EndTime: &metav1.Time{Time: testTime}}, failingCall: test.failingCall}
			err := backend.Sync(t.Context(), job, recorder, recorder)
			assert.Equal(t, errors.Is(err, errInjected), test.failingCall != "")
			assert.Equal(t, strings.Join(recorder.calls, " "), test.expected)
			assert.Equal(t, recorder.changes.Deletes, test.ttl == 0)
			assert.Equal(t, job.Requeue.Time(), test.requeueAt)
		})
	}
}
