// Package invariant checks the rules that every job's status must satisfy, whatever has happened to the job.
package invariant

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
)

// maxStatusBytes excludes the snapshot, which is as large as the runtime.
const maxStatusBytes = 64 << 10

// Status holds the status fields that all kinds of job have.
type Status struct {
	Run        trainyard.Run `json:"run"`
	Conditions []Condition   `json:"conditions"`

	size int
}

// Condition is a condition of any kind of job.
type Condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
}

// Parse decodes a job's status. content may be empty.
func Parse(content []byte) (status Status, err error) {
	if len(content) > 0 {
		err = json.Unmarshal(content, &status)
	}
	status.size = len(content) - 2*len(status.Run.RuntimeSnapshot)
	return status, err
}

func (s Status) hasTrueCondition(types ...string) bool {
	return slices.ContainsFunc(s.Conditions, func(c Condition) bool {
		return c.Status == metav1.ConditionTrue && slices.Contains(types, c.Type)
	})
}

// violations collects the invariants that do not hold.
type violations []error

func (v *violations) require(condition bool, message string) {
	if !condition {
		*v = append(*v, errors.New(message))
	}
}

func (v *violations) toError(before, after any) error {
	if len(*v) == 0 {
		return nil
	}
	return fmt.Errorf("%w\nbefore: %+v\nafter:  %+v", errors.Join(*v...), before, after)
}

// Check returns the invariants that after violates, where before is an earlier status of the same job.
// It skips a status without a phase, which another operator wrote.
func Check(kind string, before, after Status) error {
	run := after.Run
	if run.Phase == "" {
		return nil
	}
	var v violations
	v.checkRun(before.Run, run)
	v.require(after.size <= maxStatusBytes, "the status exceeds its size limit")
	if kind != "TrainingJob" {
		v.require(run.Reason != "" || run.Phase == trainyard.Running, "reason is empty, and phase is not Running")
		v.require(after.hasTrueCondition("Succeeded", "Complete") == (run.Phase == trainyard.Succeeded),
			"the conditions and the phase disagree on success")
		v.require(after.hasTrueCondition("Failed") == (run.Phase == trainyard.Failed), "the conditions and the phase disagree on failure")
	}
	v.require(kind != "TrainJob" || run.Phase != trainyard.Running || len(after.Conditions) == 0, "a running TrainJob has conditions")
	return v.toError(before, after)
}

// CheckRun is the part of Check that needs only status.run.
func CheckRun(before, after trainyard.Run) error {
	var v violations
	v.checkRun(before, after)
	return v.toError(before, after)
}

func (v *violations) checkRun(old, run trainyard.Run) {
	v.require(run.Phase.Final() == (run.EndTime != nil), "endTime must be set exactly if phase is final")
	v.require(run.Message != "" || run.Reason == "", "reason is set, and message is empty")
	v.require(len(run.Failures) <= 10, "failures has more than 10 entries")
	v.require(run.Retries >= 0, "retries is negative")
	v.require(run.MinPodGeneration <= run.PodGeneration, "minAttempt exceeds attempt")
	v.require(run.Retries <= run.Restarts && run.JobRestarts <= run.Restarts, "retries or jobRestarts exceeds restarts")
	v.checkHistory(run)
	if old.Phase == "" {
		return
	}
	v.require(!old.Phase.Final() || run.Phase == old.Phase && run.Reason == old.Reason && run.EndTime.Equal(old.EndTime) &&
		reflect.DeepEqual(run.Failures, old.Failures), "a final state changed")
	v.require(run.PodGeneration >= old.PodGeneration && run.MinPodGeneration >= old.MinPodGeneration && run.Restarts >= old.Restarts,
		"attempt, minAttempt or restarts decreased")
	v.require(run.RuntimeSnapshot == cmp.Or(old.RuntimeSnapshot, run.RuntimeSnapshot), "snapshot changed")
	v.checkHistoryChange(old, run)
}
