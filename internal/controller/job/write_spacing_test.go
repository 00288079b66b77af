package job

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/trainyard/trainyard/internal/jobspec"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/engine"
	"github.com/trainyard/trainyard/test/assert"
)

var testTime = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestClassifyChange(t *testing.T) {
	addReplicas := func(run *trainyard.Run) { run.Roles[0].Created, run.Message = "0-3", "2 of 4" }
	finishLeader := func(run *trainyard.Run) {
		run.Roles[0].Succeeded, run.Reason, run.SuccessRuleMetAt = "0", engine.ReasonFinishing, &metav1.Time{Time: testTime}
	}
	for name, test := range map[string]struct {
		phase            trainyard.Phase
		edit             func(*trainyard.Run)
		hasNewMilestones bool
		expected         changeClass
	}{
		"more replicas created": {trainyard.Pending, addReplicas, false, changeOfCounts},
		"first active replica":  {trainyard.Pending, addReplicas, true, changeOfProgress},
		"replica succeeded":     {trainyard.Running, func(run *trainyard.Run) { run.Roles[0].Succeeded = "0" }, false, changeOfProgress},
		"replica disconnected":  {trainyard.Running, func(run *trainyard.Run) { run.Roles[0].Disconnected = "0" }, false, changeOfState},
		"replica failed":        {trainyard.Running, func(run *trainyard.Run) { run.Roles[0].Failed = "0" }, false, changeOfState},
		"leader succeeded":      {trainyard.Running, finishLeader, false, changeOfProgress},
		"new reason":            {trainyard.Pending, func(run *trainyard.Run) { run.Reason = engine.ReasonStarting }, false, changeOfState},
		"new warning":           {trainyard.Running, func(run *trainyard.Run) { run.Warnings = []string{"w"} }, false, changeOfState},
		"suspended job":         {trainyard.Suspended, addReplicas, false, changeOfState},
		"finished job":          {trainyard.Failed, addReplicas, false, changeOfState},
		"first status":          {"", func(run *trainyard.Run) { run.Phase = trainyard.Pending }, false, changeOfState},
	} {
		t.Run(name, func(t *testing.T) {
			stored := trainyard.Run{Phase: test.phase, Roles: []trainyard.RoleRecord{{Name: "Worker", Created: "0"}}}
			next := stored.DeepCopy()
			test.edit(next)
			assert.Equal(t, classifyChange(stored, *next, test.hasNewMilestones), test.expected)
		})
	}
}

func TestListMilestones(t *testing.T) {
	spec := &jobspec.Spec{Roles: []*jobspec.Role{{Name: "Worker", Replicas: 3}}}
	for counts, expected := range map[engine.Counts]roleMilestones{
		{}:                             {},
		{Live: 3}:                      {hasLive: true},
		{Live: 3, Active: 3, Ready: 2}: {hasLive: true, hasActive: true},
		{Live: 2, Active: 2, Ready: 2, Succeeded: 1}: {hasLive: true, hasActive: true, isReady: true},
	} {
		if actual := listMilestones(spec, map[string]engine.Counts{"Worker": counts})[0]; actual != expected {
			t.Errorf("%+v gives %+v, expected %+v", counts, actual, expected)
		}
	}
}

func TestScheduleWrite(t *testing.T) {
	const second = time.Second
	for name, test := range map[string]struct {
		class changeClass
		// changedAfter is the time from the last write to the change, as is expectedDueAfter to the next write.
		changedAfter, countDelay             time.Duration
		expectedDueAfter, expectedCountDelay time.Duration
	}{
		"state resets the back-off":      {changeOfState, 5 * second, 16 * second, second, 0},
		"progress does not back off":     {changeOfProgress, 5 * second, 16 * second, 7 * second, 16 * second},
		"first counts":                   {changeOfCounts, 5 * second, 0, 7 * second, 2 * second},
		"further counts":                 {changeOfCounts, 0, 4 * second, 8 * second, 8 * second},
		"counts at the limit":            {changeOfCounts, 0, 30 * second, 30 * second, 30 * second},
		"long pause resets the back-off": {changeOfCounts, 31 * second, 30 * second, 33 * second, 2 * second},
	} {
		t.Run(name, func(t *testing.T) {
			dueAt, countDelay := scheduleWrite(test.class, statusState{writtenAt: testTime, unsavedSince: testTime.Add(test.changedAfter), countDelay: test.countDelay})
			assert.Equal(t, []time.Duration{dueAt.Sub(testTime), countDelay}, []time.Duration{test.expectedDueAfter, test.expectedCountDelay})
		})
	}
}
