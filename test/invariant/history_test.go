package invariant_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
	"github.com/trainyard/trainyard/test/invariant"
)

func TestCheckRunDetectsInvalidHistory(t *testing.T) {
	now := metav1.Now()
	valid := trainyard.Run{
		Phase: trainyard.Running, PodGeneration: 5, AttemptNumber: new(int32(1)),
		Attempts:     []trainyard.Attempt{{Number: 0, EndTime: &now, EndReason: "Resized"}, {Number: 1}},
		PhaseChanges: []trainyard.PhaseChange{{Phase: trainyard.Pending}, {Phase: trainyard.Running}},
	}
	assert.NoError(t, invariant.CheckRun(valid, valid))
	for expected, corrupt := range map[string]func(*trainyard.Run){
		"attemptNumber decreased":      func(r *trainyard.Run) { *r.AttemptNumber = 0 },
		"is not attemptNumber":         func(r *trainyard.Run) { *r.AttemptNumber = 2 },
		"not consecutive":              func(r *trainyard.Run) { *r.AttemptNumber, r.Attempts[1].Number = 2, 2 },
		"has no endTime":               func(r *trainyard.Run) { r.Attempts[0] = trainyard.Attempt{} },
		"and the phase disagree":       func(r *trainyard.Run) { r.Attempts[1].EndTime = &now },
		"a failure's attemptNumber":    func(r *trainyard.Run) { r.Failures = []trainyard.Failure{{AttemptNumber: new(int32(2))}} },
		"not to the current phase":     func(r *trainyard.Run) { r.Phase = trainyard.Restarting },
		"became shorter":               func(r *trainyard.Run) { r.PhaseChanges = nil },
		"one of the first attempts":    func(r *trainyard.Run) { r.Attempts[0].StartTime = now },
		"were omitted below the bound": func(r *trainyard.Run) { r.OmittedPhaseChanges = 1 },
	} {
		t.Run(expected, func(t *testing.T) {
			run := valid.DeepCopy()
			corrupt(run)
			assert.Contains(t, fmt.Sprint(invariant.CheckRun(valid, *run)), expected)
		})
	}
}
