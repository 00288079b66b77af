package engine

import (
	"testing"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestGetFailureClass(t *testing.T) {
	for name, test := range map[string]struct {
		failure  trainyard.Failure
		expected failureClass
	}{
		"interruption":                {trainyard.Failure{Interrupted: true, LogTail: peerDisconnectLog}, externalFailure},
		"OOM kill":                    {trainyard.Failure{Reason: "OOMKilled", Signal: "SIGKILL"}, externalFailure},
		"failed probe":                {trainyard.Failure{Reason: ReasonProbeFailed, Signal: "SIGKILL"}, ownErrorFailure},
		"segmentation fault":          {trainyard.Failure{Signal: "SIGSEGV", LogTail: peerDisconnectLog}, signalFailure},
		"abort after a disconnection": {trainyard.Failure{Signal: "SIGABRT", LogTail: peerDisconnectLog}, secondaryFailure},
		"exception":                   {trainyard.Failure{LogTail: "KeyError"}, ownErrorFailure},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, getFailureClass(test.failure), test.expected) })
	}
}

func TestSortByRootCause(t *testing.T) {
	role := newRole("w", 2, jobspec.OnFailureReplace)
	role.PodRules = []jobspec.PodRule{{ExitCodes: []int32{42}, Action: jobspec.PodActionFailRole}}
	newExit := func(offset time.Duration, code int32, log string) Termination {
		return Termination{Time: fixtureStart.Add(offset), ExitCode: code, Log: log}
	}
	ownError, disconnection := newExit(0, 1, "KeyError"), newExit(0, 1, peerDisconnectLog)
	for name, test := range map[string]struct {
		first, second Termination
		secondKind    failureKind
		expectedIndex int
	}{
		"equal failures keep their order": {ownError, ownError, podFailed, 0},
		"earlier time before class":       {ownError, newExit(time.Second, 139, ""), podFailed, 0},
		"signal before own error":         {ownError, newExit(0, 139, ""), podFailed, 1},
		"interruption before signal":      {newExit(0, 139, ""), newExit(0, NoExitCode, ""), podInterrupted, 1},
		"pod rule before signal":          {newExit(0, 139, ""), newExit(0, 42, ""), podFailed, 1},
		"own error within the window":     {disconnection, newExit(secondaryFailureWindow, 1, ""), podFailed, 1},
		"own error after the window":      {disconnection, newExit(secondaryFailureWindow+time.Second, 1, ""), podFailed, 0},
		"deletion without a time":         {disconnection, PodDeletion, podInterrupted, 1},
	} {
		t.Run(name, func(t *testing.T) {
			now := fixtureStart.Add(time.Hour)
			failures := []replicaFailure{
				newReplicaFailure(&replica{Replica: role.Replica(0)}, podFailed, test.first, now),
				newReplicaFailure(&replica{Replica: role.Replica(1)}, test.secondKind, test.second, now),
			}
			sortByRootCause(failures)
			assert.Equal(t, failures[0].replica.Index, test.expectedIndex)
		})
	}
}

func TestDecideSelectsRootCause(t *testing.T) {
	type exit struct {
		code        int32
		reason, log string
	}
	for name, test := range map[string]struct {
		first, second exit
		gap           time.Duration
		expected      string
	}{
		"earlier failure": {
			exit{1, "", "KeyError"}, exit{137, "OOMKilled", ""}, time.Second,
			"w-0 on node node exited with code 1, and 1 other replica followed",
		},
		"an OOM kill, in a tie": {
			exit{1, "", "KeyError"}, exit{137, "OOMKilled", ""}, 0,
			"w-1 on node node exited with code 137 (OOMKilled, SIGKILL), and 1 other replica followed (the order is a guess)",
		},
		"own error after a disconnection": {
			exit{1, "", peerDisconnectLog}, exit{1, "", "KeyError"}, 2 * time.Second,
			"w-1 on node node exited with code 1, and 1 other replica followed (the order is a guess)",
		},
		"disconnection long before an own error": {
			exit{1, "", peerDisconnectLog}, exit{1, "", "KeyError"}, 9 * time.Second,
			"w-0 on node node exited with code 1, and 1 other replica followed",
		},
		"torchrun's killed worker": {
			exit{1, "", "KeyError"}, exit{1, "", "E failed (exitcode: -11) local_rank: 0"}, 0,
			"w-1 on node node exited with code 1 (SIGSEGV), and 1 other replica followed (the order is a guess)",
		},
		"an old connection error": {
			exit{1, "", "connection refused\nTraceback (most recent call last):\nKeyError"}, exit{1, "", "OSError"}, time.Second,
			"w-0 on node node exited with code 1, and 1 other replica followed",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newJobScopeFixture(t).failPod("w-0", test.first.code, test.first.reason, test.first.log)
			f.advanceClock(test.gap).failPod("w-1", test.second.code, test.second.reason, test.second.log).decide()
			f.advanceClock(time.Minute).decide()
			f.assertRootCause(test.expected)
			f.assertRestarts(1, 1)
		})
	}
}

func TestDecidePrefersExitCodeOfPodRuleInTie(t *testing.T) {
	f := newPipelineFixture(t)
	f.spec.Roles[1].PodRules = []jobspec.PodRule{{ExitCodes: []int32{42}, Action: jobspec.PodActionFailRole}}
	f.spec.FailureRules = []jobspec.FailureRule{{Reasons: []string{"PodFailurePolicy"}}, {Restart: true}}
	f.runUntilTraining().exitPod("n-0", 1).exitPod("n-1", 42).decide()
	f.assertPhase(trainyard.Failed, ReasonPodFailurePolicy)
}
