package engine

import (
	"testing"

	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/test/assert"
)

func TestMatchFailurePolicy(t *testing.T) {
	const tolerate = jobspec.OnFailureTolerate
	countRule := &jobspec.PodRule{Action: jobspec.PodActionCount}
	ignoreRule := &jobspec.PodRule{Action: jobspec.PodActionIgnore}
	failRule := &jobspec.PodRule{Action: jobspec.PodActionFailRole}
	for name, test := range map[string]struct {
		facts    failureFacts
		expected failureAction
	}{
		"retryable":     {failureFacts{kind: podFailed, isRetryable: true, opensIncident: true}, actionRetry},
		"not retryable": {failureFacts{kind: podFailed}, actionFailJob},
		"tolerated":     {failureFacts{kind: podFailed, onFailure: tolerate}, actionMarkFailed},
		"at the retry limit": {
			failureFacts{kind: podFailed, isRetryable: true, opensIncident: true, isRetryLimitReached: true}, actionFailRoleByRetryLimit,
		},
		"secondary, at the retry limit": {failureFacts{kind: podFailed, isRetryable: true, isRetryLimitReached: true}, actionRetry},
		"job has restarted":             {failureFacts{kind: podFailed, outcome: jobRestarted}, actionNone},
		"job has failed":                {failureFacts{kind: podFailed, outcome: jobFailed}, actionMarkFailed},
		"interrupted, job has failed":   {failureFacts{kind: podInterrupted, outcome: jobFailed}, actionNone},
		"before peers":                  {failureFacts{kind: containerRestarted, isBeforePeers: true}, actionRetryAfterPeers},
		"retry already counted": {
			failureFacts{kind: podFailed, isRetryCounted: true, podRule: failRule}, actionRestartTraining,
		},
		"container restart": {failureFacts{kind: containerRestarted}, actionCountContainerRestart},
		"container restart after success": {
			failureFacts{kind: containerRestarted, isAfterSuccess: true, isRetryable: true}, actionRetry,
		},
		"rule fails the role": {
			failureFacts{kind: podFailed, isRetryable: true, podRule: failRule}, actionFailRoleByPodRule,
		},
		"rule ignores":                {failureFacts{kind: podFailed, podRule: ignoreRule}, actionRetryUncounted},
		"rule counts an interruption": {failureFacts{kind: podInterrupted, isRetryable: true, podRule: countRule}, actionRetry},
		"interrupted":                 {failureFacts{kind: podInterrupted, isRetryLimitReached: true}, actionRetryUncounted},
		"interrupted, job scope":      {failureFacts{kind: podInterrupted, restartsJobAtRetryLimit: true}, actionRestartJobUncounted},
		"rejected at launch, job scope": {
			failureFacts{kind: podInterrupted, restartsJobAtRetryLimit: true, isRejectedAtLaunch: true}, actionRetryUncounted,
		},
		"follows an interruption": {failureFacts{kind: podFailed, followsInterruption: true}, actionRetryUncounted},
		"tolerated, follows an interruption": {
			failureFacts{kind: podFailed, followsInterruption: true, onFailure: tolerate}, actionMarkFailed,
		},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, matchFailurePolicy(test.facts), test.expected) })
	}
}
