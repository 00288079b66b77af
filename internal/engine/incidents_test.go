package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestMatchIncident(t *testing.T) {
	for name, test := range map[string]struct {
		// offset is the time from the root cause to the failure.
		offset     time.Duration
		failure    replicaFailure
		isAffected bool
		rootCause  trainyard.Failure
		phase      trainyard.Phase
		outcome    jobOutcome
		expected   incidentMatch
	}{
		"within the window":             {offset: incidentWindow, expected: joinsAsSecondary},
		"after the window":              {offset: incidentWindow + time.Second, expected: opensNewIncident},
		"within the grace period":       {offset: time.Minute, rootCause: trainyard.Failure{GraceSeconds: 30}, expected: joinsAsSecondary},
		"earlier":                       {offset: -time.Second, expected: joinsAsRootCause},
		"second failure of a replica":   {isAffected: true, expected: opensNewIncident},
		"timeout":                       {failure: replicaFailure{isTimeout: true}, expected: opensNewIncident},
		"after success":                 {failure: replicaFailure{isAfterSuccess: true}, expected: opensNewIncident},
		"after a failure before peers":  {rootCause: trainyard.Failure{BeforePeersStarted: true}, expected: opensNewIncident},
		"job has restarted":             {offset: time.Hour, outcome: jobRestarted, expected: joinsAsSecondary},
		"before peers, during recovery": {failure: replicaFailure{isBeforePeers: true}, phase: trainyard.Restarting, expected: addsNothing},
		"interruption after recovery": {
			offset: time.Second, failure: replicaFailure{kind: podInterrupted}, phase: trainyard.Running, expected: opensNewIncident,
		},
	} {
		t.Run(name, func(t *testing.T) {
			test.rootCause.Time, test.failure.Time = getTime(0), fixtureStart.Add(test.offset)
			test.failure.replica = &replica{Role: &jobspec.Role{}, incident: incidentMembership{isAffected: test.isAffected}}
			assert.Equal(t, matchIncident(test.failure, &test.rootCause, test.phase, test.outcome, true), test.expected)
		})
	}
}

func TestDecideCountsOneRetryPerIncident(t *testing.T) {
	f := newFixture(t, newRole("w", 4, jobspec.OnFailureReplace)).converge()
	f.exitPod("w-2", 1).advanceClock(time.Second).exitPod("w-0", 1).converge()
	f.advanceClock(5*time.Second).exitPod("w-1", 1).restartContainer("w-3").converge()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 1)
	assert.Equal(t, len(f.Run.Failures), 1)
	assert.Equal(t, f.Run.Failures[0].Replica, "w-2")
	assert.Equal(t, f.Run.Failures[0].SecondaryFailureCount, 3)

	f.exitPod("w-0", 1).decide()
	f.assertRestarts(2, 2)
	f.advanceClock(time.Minute).converge().exitPod("w-3", 1).decide()
	f.assertRestarts(3, 3)
}

func TestDecideAcceptsRootCauseReportedLast(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace)).converge().exitPod("w-0", 1).decide()
	f.advanceClock(-2*time.Second).exitPod("w-1", 9).advanceClock(2 * time.Second).decide()
	assert.Equal(t, f.Run.Failures[0].Replica, "w-1")
}

func TestDecideCountsNoRetryForPeersOfEvictedPod(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace)).converge()
	f.exitPod("w-0", 1).evictPod("w-1").converge()
	f.assertPhase(trainyard.Running, "")
	f.assertRestarts(1, 0)
}

func TestDecideKeepsLastTenIncidents(t *testing.T) {
	f := newFixture(t, newRole("w", 1, jobspec.OnFailureReplace)).converge()
	for code := range int32(12) {
		f.exitPod("w-0", code+1).converge().advanceClock(time.Hour)
	}
	assert.Equal(t, len(f.Run.Failures), 10)
	assert.Equal(t, *f.Run.Failures[9].ExitCode, 12)
}

func TestDecideExtendsIncidentByGracePeriod(t *testing.T) {
	f := newFixture(t, newRole("w", 2, jobspec.OnFailureReplace)).converge().evictPod("w-0")
	f.pods["w-0"].Termination.GracePeriod = 5 * time.Minute
	f.decide().advanceClock(5*time.Minute + time.Second).restartContainer("w-1").decide()
	f.assertRestarts(1, 0)
}

func TestDecideOpensNewIncidentForLaterStep(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.FailureRules, f.spec.Roles[0].RetryLimit = nil, new(int32(1))
	f.converge().exitPod("fetch-0", 1).runUntilTraining().exitPod("n-0", 1).decide()
	f.assertPhase(trainyard.Failed, ReasonBackoffLimit)
}
