package engine

import (
	"testing"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/test/assert"
)

func TestRequiresImmediateWrite(t *testing.T) {
	pending := trainyard.Run{Phase: trainyard.Pending, Reason: ReasonUnschedulable}
	for name, test := range map[string]struct {
		stored   trainyard.Run
		change   func(*Decision)
		expected bool
	}{
		"message": {pending, func(d *Decision) { d.Run.Message = "other" }, false},
		"first status": {
			trainyard.Run{}, func(d *Decision) { d.Run.Phase, d.Run.Reason = trainyard.Pending, ReasonStarting }, false,
		},
		"first attempt":       {pending, func(d *Decision) { d.Run.AttemptNumber = new(int32(0)) }, false},
		"progress reason":     {pending, func(d *Decision) { d.Run.Reason = ReasonStarting }, false},
		"other reason":        {pending, func(d *Decision) { d.Run.Reason = ReasonImagePull }, true},
		"phase":               {pending, func(d *Decision) { d.Run.Phase = trainyard.Running }, true},
		"live list":           {pending, func(d *Decision) { d.LiveList = true }, true},
		"retries":             {pending, func(d *Decision) { d.Run.Retries++ }, true},
		"service per replica": {pending, func(d *Decision) { d.Run.ServicePerReplica = true }, true},
		"next attempt":        {pending, func(d *Decision) { d.Run.AttemptNumber = new(int32(1)) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			decision := Decision{Run: test.stored}
			test.change(&decision)
			assert.Equal(t, RequiresImmediateWrite(test.stored, decision), test.expected)
		})
	}
}
