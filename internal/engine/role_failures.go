package engine

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/trainyard/trainyard/internal/jobspec"
)

// roleFailure is why a whole role has failed.
type roleFailure struct {
	// reason and message go into status.run if the job fails.
	reason, message string
	// batchReason and batchMessage are what a batch Job would report. Spec.FailureRules match on them.
	batchReason, batchMessage string
	isInterruption            bool
}

var retryLimitFailure = roleFailure{
	reason:      ReasonBackoffLimit,
	batchReason: "BackoffLimitExceeded", batchMessage: "Job has reached the specified backoff limit",
}

func newRetryLimitFailure(limit int32) roleFailure {
	failure := retryLimitFailure
	failure.message = fmt.Sprintf("the limit of %d retries is reached", limit)
	return failure
}

func newPodRuleFailure(namespace string, failure replicaFailure) roleFailure {
	_, ruleIndex := failure.findPodRule()
	pod := namespace + "/" + failure.replica.Name()
	var event string
	switch {
	case failure.Reason == ReasonTerminatedByKueue:
		event = "Pod " + pod + " has condition " + ReasonTerminatedByKueue
	case failure.kind == podInterrupted:
		event = "Pod " + pod + " has condition DisruptionTarget"
	default:
		event = fmt.Sprintf("Container %s for pod %s failed with exit code %d", failure.Container, pod, failure.ExitCode)
	}
	return roleFailure{
		reason: ReasonPodFailurePolicy, message: fmt.Sprintf("rule %d of the podFailurePolicy matches", ruleIndex),
		batchReason: "PodFailurePolicy", batchMessage: fmt.Sprintf("%s matching FailJob rule at index %d", event, ruleIndex),
		isInterruption: failure.kind == podInterrupted,
	}
}

func newRoleDeadlineFailure(role *jobspec.Role) roleFailure {
	return roleFailure{
		reason: ReasonRoleDeadline, message: fmt.Sprintf("%s ran past its deadline of %s", role.Name, *role.Deadline),
		batchReason: "DeadlineExceeded", batchMessage: "Job was active longer than specified deadline",
	}
}

// matchFailureRule returns the first of spec.FailureRules that matches, or else a rule that fails the job.
func matchFailureRule(spec *jobspec.Spec, role *jobspec.Role, failure roleFailure) jobspec.FailureRule {
	matchesMessage := func(pattern *regexp.Regexp) bool { return pattern.MatchString(failure.batchMessage) }
	for _, rule := range spec.FailureRules {
		if (len(rule.Roles) == 0 || slices.Contains(rule.Roles, role)) &&
			(len(rule.Reasons) == 0 || slices.Contains(rule.Reasons, failure.batchReason)) &&
			(len(rule.Messages) == 0 || slices.ContainsFunc(rule.Messages, matchesMessage)) {
			return rule
		}
	}
	return jobspec.FailureRule{}
}
