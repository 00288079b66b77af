package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestDecideHandlesCreateError(t *testing.T) {
	never := time.Duration(-1)
	for name, test := range map[string]struct {
		kind       CreateErrorKind
		setUp      func(*fixture)
		failsAfter time.Duration
	}{
		"invalid, new":     {CreateErrorInvalid, func(*fixture) {}, 0},
		"denied, new":      {CreateErrorDenied, func(*fixture) {}, AdmissionTimeout},
		"transient, new":   {CreateErrorTransient, func(*fixture) {}, never},
		"invalid, has run": {CreateErrorInvalid, func(f *fixture) { delete(f.converge().pods, "w-1") }, never},
		"denied, has run":  {CreateErrorDenied, func(f *fixture) { delete(f.converge().pods, "w-1") }, never},
		"fatal, has run":   {CreateErrorFatal, func(f *fixture) { delete(f.converge().pods, "w-1") }, 0},
		"denied, on resume": {
			CreateErrorDenied, func(f *fixture) { f.converge().setSuspended(true).converge().setSuspended(false) }, never,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", 2, jobspec.OnFailureFailJob))
			test.setUp(f)
			start := f.now
			f.observation.CreateError = &CreateError{Kind: test.kind, Reason: "Why", Message: "no", FirstSeen: start}
			for _, elapsed := range []time.Duration{0, AdmissionTimeout - time.Second, AdmissionTimeout, 24 * time.Hour} {
				f.now, f.observation.CreateError.LastSeen = start.Add(elapsed), start.Add(elapsed)
				f.decide()
				assert.Equal(t, f.Run.Phase == trainyard.Failed, test.failsAfter != never && elapsed >= test.failsAfter)
			}
		})
	}
}

func TestDecideReleasesOnlyPartialLaunchOnQuotaError(t *testing.T) {
	for name, test := range map[string]struct {
		setUp             func(*fixture)
		stopped, required int
	}{
		"first launch": {func(f *fixture) { delete(f.decide().pods, "w-2") }, 2, 3},
		"whole-job restart": {func(f *fixture) {
			f.setJobScope()
			f.converge().evictPod("w-0").decide()
			clear(f.pods)
			f.decide()
			delete(f.pods, "w-2")
		}, 2, 3},
		"replacement of one replica": {func(f *fixture) { delete(f.converge().pods, "w-2") }, 0, 1},
		"elastic job above its minimum": {func(f *fixture) {
			f.spec.Roles[0].Elastic, f.spec.Roles[0].MinAvailable = true, 2
			f.decide()
			delete(f.pods, "w-2")
		}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, newRole("w", 3, jobspec.OnFailureReplace))
			test.setUp(f)
			f.observation.CreateError = &CreateError{Kind: CreateErrorQuota, Reason: ReasonQuotaExceeded, Message: "no room"}
			required := 0
			f.decide()
			for _, role := range f.RequiredPods {
				required += role.Count
			}
			assert.Equal(t, []int{len(f.Delete), required, int(f.Run.Retries)}, []int{test.stopped, test.required, 0})
			f.observation.CreateError = nil
			f.converge()
			f.assertPhase(trainyard.Running, "")
		})
	}
}
