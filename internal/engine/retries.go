package engine

import (
	"cmp"
	"slices"
	"time"

	trainyard "github.com/trainyard/trainyard/api/trainyard/v1alpha1"
	"github.com/trainyard/trainyard/internal/jobspec"
	"github.com/trainyard/trainyard/internal/timing"
)

const (
	// MaxConsecutiveFailures fail a job that has no retry limit. A healthyPeriod between two failures resets the count.
	MaxConsecutiveFailures = 6
	healthyPeriod          = 10 * time.Minute

	// retryScopeJob cannot be the name of a role with its own retry limit, since those names end with an index.
	retryScopeJob = "job"

	// backoffResetPeriod is the time without an incident after which a restart is immediate again.
	backoffResetPeriod = 10 * time.Minute
)

var (
	countedBackoff = timing.Backoff{Initial: time.Second, Max: 5 * time.Minute}
	// uncountedBackoff applies to incidents that the job did not cause, so its maximum is lower.
	uncountedBackoff = timing.Backoff{Initial: time.Second, Max: 30 * time.Second}
)

// getBackoffDelay returns the delay before the restart for the last of failures. It is zero for the first incident,
// and doubles with each further one. Incidents that are exempt from the retry limit are a separate series.
func getBackoffDelay(failures []trainyard.Failure) (delay time.Duration) {
	last := len(failures) - 1
	isExempt, backoff := isExemptFromRetryLimit(failures[last]), countedBackoff
	if isExempt {
		backoff = uncountedBackoff
	}
	for i, failure := range slices.Backward(failures[:last]) {
		if failures[i+1].Time.Sub(failure.Time.Time) >= backoffResetPeriod {
			break
		}
		if isExemptFromRetryLimit(failure) == isExempt {
			delay = backoff.Next(delay)
		}
	}
	return delay
}

// isExemptFromRetryLimit reports whether the job did not cause the incident of rootCause.
func isExemptFromRetryLimit(rootCause trainyard.Failure) bool {
	return rootCause.Interrupted || rootCause.BeforePeersStarted
}

// getRetryLimit returns the limit of r's role, or else that of the job, or nil.
func getRetryLimit(spec *jobspec.Spec, r *replica) *int32 {
	return cmp.Or(r.Role.RetryLimit, spec.RetryLimit)
}

// getRetryCounter returns the counter to which getRetryLimit applies, and its name for Failure.RetryScope.
func getRetryCounter(job *jobState, r *replica) (counter *int32, scope string) {
	if r.Role.RetryLimit != nil {
		return &job.roles.get(r.Role).retries, r.Role.Name
	}
	return &job.run.Retries, retryScopeJob
}

func isRetryLimitReached(job *jobState, r *replica) bool {
	counter, _ := getRetryCounter(job, r)
	limit := getRetryLimit(job.spec, r)
	return limit != nil && *counter >= *limit
}

// incrementRetries adds count to r's retry counter, on behalf of the last incident.
func incrementRetries(job *jobState, r *replica, count int32) {
	if count > 0 {
		counter, scope := getRetryCounter(job, r)
		*counter += count
		job.getLastFailure().RetryScope = scope
	}
}

// decrementRetries undoes the retry that was counted for an incident which turns out to be an interruption.
func decrementRetries(job *jobState, rootCause *trainyard.Failure) {
	if rootCause.RetryScope == retryScopeJob {
		job.run.Retries--
		job.run.ConsecutiveFailures = max(0, job.run.ConsecutiveFailures-1)
	} else if spec := job.spec.FindRole(rootCause.RetryScope); spec != nil {
		role := job.roles.get(spec)
		role.retries = max(0, role.retries-1)
	}
	rootCause.RetryScope = ""
}

// wasHealthyBefore reports whether the job ran for healthyPeriod between its last incident and failure.
func wasHealthyBefore(job *jobState, failure trainyard.Failure) bool {
	last := job.getLastFailure()
	if last == nil || last.RecoveredAt == nil || job.run.RunningAt == nil {
		return false
	}
	// The time after the success targets have exited does not count, and neither does a hang.
	healthyUntil := cmp.Or(job.run.SuccessRuleMetAt, &failure.Time).Time
	if failure.Reason == ReasonOutputTimeout {
		healthyUntil = healthyUntil.Add(-*job.spec.SilenceTimeout)
	}
	return healthyUntil.Sub(timing.Latest(last.RecoveredAt.Time, job.run.RunningAt.Time)) >= healthyPeriod
}
